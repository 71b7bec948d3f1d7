"""A bulk read takes time, and shows each variant as it was when the read reached it."""

import json

QUERY = "{ productVariants { edges { node { sku price } } } }"


def test_a_change_shows_only_in_the_rows_that_the_read_has_not_reached(box, clock):
    shopify = box.shopify
    for sku in "ABCD":
        shopify.add_variant(sku, price="1.00")
    shopify.bulk.seconds = 120
    operation_id = shopify.bulk.start(QUERY)["bulkOperation"]["id"]
    clock.advance(seconds=60)
    for sku in "ABCD":
        shopify.set_price(sku, "2.00")
    clock.advance(seconds=61)
    shopify.set_price("D", "3.00")
    assert shopify.bulk.poll(operation_id)["status"] == "COMPLETED"
    prices = [json.loads(line)["price"] for line in shopify.bulk.operations[1].lines]
    assert prices == ["1.00", "1.00", "2.00", "2.00"]
