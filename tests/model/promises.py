"""What must hold whatever happened, judged from the sandbox and the shelf, and not from cardsync's own logic."""

from collections import Counter

from tests.model.markets import market


def listings_follow_the_shelf(seller, shelf, *, exactly):
    over, under = shelf.wrong(seller)
    assert over == {}, f"{seller.name} offers too many: {over}"
    assert not (exactly and under), f"{seller.name} offers too few: {under}"


def nothing_known_to_be_sold_is_listed(seller, shelf, known):
    sold, listed = known & shelf.sold, {sku.upper(): count for sku, count in market(seller).listed.items()}
    left = {sku.upper(): max(count - sold[sku.upper()], 0) for sku, count in shelf.cards.items()}
    over = {sku: listed[sku] - count for sku, count in left.items() if listed.get(sku, 0) > count}
    assert over == {}, f"{seller.name} offers too many: {over}"


def only_the_shops_cards_are_listed(seller, shelf):
    others = market(seller).listed.keys() - {*shelf.cards, "KEEP"}
    assert others == set(), f"{seller.name} offers cards that the shop never had: {others}"


def prices_follow_the_shelf(seller, shelf):
    prices = {sku.upper(): price for sku, price in shelf.prices.items()}
    listed = {sku.upper(): f"{cents / 100:.2f}" for sku, cents in market(seller).prices.items()}
    assert {sku: price for sku, price in listed.items() if price != prices.get(sku, price)} == {}


def the_till_has_each_sale_once(shelf):
    assert +shelf.imported == +shelf.sold
    assert -shelf.imported == Counter()


def every_order_is_stored_once_in_its_newest_state(shop, pool, packs, mats):
    stored = {order.order_id: (order.status, order.refunded_cents) for order in shop.table("orders")}
    assert stored == {key: (order["status"], order["refundedCents"]) for key, order in shop.vendor.orders.items()}
    assert len(shop.table("order_lines")) == sum(len(order["lines"]) for order in shop.vendor.orders.values())
    assert pool.orders == {key: each["latest_fulfillment_status"] or "paid" for key, each in pool.vendor.orders.items()}
    lines = [(order["id"], line["sku"], line["quantity"]) for order in market(pool).orders for line in order["lines"]]
    assert sorted((line.order_id, line.sku, line.quantity) for line in pool.table("order_lines")) == sorted(lines)
    for seller in (packs, mats):
        listed = {key: status for key, status in seller.orders.items() if status != "unlisted"}
        assert listed == {key: order["status"] for key, order in seller.vendor.orders.items()}


def effects(seller, row):
    """How often a command has taken effect. Each refund and purchase has an amount of its own to know it by."""
    match row["action"]:
        case "refund":
            return sum(f"{refund['amountCents'] / 100:.2f}" == row["amount"] for refund in seller.vendor.refunds)
        case "buy_packs":
            return sum(purchase["quantity"] == row["quantity"] for purchase in seller.vendor.purchases)
        case "fulfil":
            return sum(order.get("trackingNumber") == row["id"] for order in market(seller).orders)
    charges = Counter(charge["external_id"] for charge in seller.vendor.charges)
    return max((count for name, count in charges.items() if name.partition(":")[0] == row["id"]), default=0)
