"""Which of a live shop's variants have stock to offer."""

from datetime import timedelta

from tests.shopify.sellers import add_seller


def in_stock(inventory):
    return inventory.rows["sku"][inventory.rows["quantity"] > 0].tolist()


def test_a_bundle_is_not_listed_beside_its_cards(world, shopify, source):
    shopify.add_variant("A", 4)
    shopify.variants[shopify.add_variant("A-X4", 1)].is_bundle = True
    shop = add_seller(world, "shop", source)
    shop.sync()
    assert shop.listed == {"A": 4}


def test_a_scheduled_product_has_no_stock_until_its_time(shopify, read_live, clock):
    shopify.add_variant("A", product={"publishedAt": f"{clock.now() + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}"})
    assert in_stock(read_live()) == []
    clock.advance(hours=2)
    assert in_stock(read_live()) == ["A"]


def test_a_variant_that_is_unpublished_by_itself_has_no_stock(shopify, read_live):
    shopify.add_variant("A")
    shopify.variants[shopify.add_variant("B")].published = False
    assert in_stock(read_live()) == ["A"]
    assert in_stock(read_live(columns={"published": None})) == ["A", "B"]


def test_an_app_that_may_not_see_that_is_told_the_scope(client, shopify):
    shopify.scopes.remove("read_publications")
    assert "`read_publications`" in client.describe()


def test_the_missing_scope_is_a_finding_until_the_app_has_it(shop, shopify):
    shopify.scopes.remove("read_publications")
    shop.sync()
    assert shop.findings == {("missing_scope", "Shopify")}
    shopify.scopes.append("read_publications")
    shop.sync()
    assert shop.findings == set()


def test_a_shop_that_lists_unpublished_variants_needs_no_such_scope(shop, shopify, source):
    shopify.scopes.remove("read_publications")
    source["columns"] = {"published": None}
    shop.sync()
    assert shop.findings == set()


def test_a_drink_is_not_listed(world, shopify, source):
    shopify.add_variant("A", 4)
    shopify.add_variant("COLA", 24, product={"productType": ""})
    shop = add_seller(world, "shop", source)
    shop.sync()
    assert shop.listed == {"A": 4}
