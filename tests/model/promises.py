"""What must hold whatever happened, judged from the sandbox and the exports and not from cardsync's own logic."""

from collections import Counter
from datetime import datetime

from cardsync.ledger.tables import holds


def moment(text):
    return text and datetime.fromisoformat(text)


def quantity_in(export, sku):
    return export.get(sku, (0,))[0]


def surely_unbooked(order, snapshot_at):
    """No export of that time can allow for this order."""
    if order["shippedAt"]:
        return moment(order["shippedAt"]) > snapshot_at
    return order["status"] == "paid"


def relisted(shop, exports, write):
    """The items of a bulk write that offer a card which the ledger knows to be sold."""
    [plan] = [plan for plan in shop.table("plans", as_of=moment(write["items"][0]["asOf"])) if plan.started_at]
    [snapshot] = shop.table("snapshots", snapshot_id=plan.snapshot_id)
    sold = Counter()
    for order in map(shop.vendor.orders.get, shop.orders):
        if surely_unbooked(order, snapshot.taken_at):
            sold.update({line["sku"]: line["quantity"] for line in order["lines"]})
    export = exports[snapshot.taken_at]
    return [item for item in write["items"] if item["quantity"] > quantity_in(export, item["sku"]) - sold[item["sku"]]]


def listings_equal_the_stock_less_what_is_held(shop, exports):
    now = max(exports)
    accepted = [snapshot.taken_at for snapshot in shop.table("snapshots", accepted=True)]
    still_held = {(hold.order_id, hold.sku) for hold in shop.table("holds", holds.c.released_at.is_(None))}
    held, shipped = Counter(), Counter()
    for order in shop.vendor.orders.values():
        shipped.update({line["sku"]: line["quantity"] for line in order["lines"] if order["shippedAt"]})
    for order in shop.vendor.orders.values():
        created_at = moment(order["createdAt"])
        for line in order["lines"]:
            sku, is_held = line["sku"], (order["id"], line["sku"]) in still_held
            before = quantity_in(exports[max(at for at in accepted if at <= created_at)], sku)
            since = [quantity_in(exports[at], sku) for at in accepted if at > created_at]
            # In between lies a drop that other sales of the card could account for.
            if order["status"] == "paid" or (order["shippedAt"] and set(since) == {before}):
                assert is_held, f"{order['id']} was released though the stock never showed it"
            elif (
                not order["shippedAt"]
                or not 0 <= before - quantity_in(exports[now], sku) <= shipped[sku] - line["quantity"]
            ):
                assert not is_held, f"{order['id']} is held though it was booked or has ended"
            held[sku] += line["quantity"] * is_held

    expected = {sku: (count - held[sku], price) for sku, (count, price) in exports[now].items() if count > held[sku]}
    ours = {sku: each for sku, each in shop.vendor.listings.items() if not sku.startswith("HAND")}
    assert {sku: (each["quantity"], f"{each['priceCents'] / 100:.2f}") for sku, each in ours.items()} == expected


def every_order_is_stored_once_in_its_newest_state(shop, packs, mats):
    stored = {order.order_id: (order.status, order.refunded_cents) for order in shop.table("orders")}
    assert stored == {key: (order["status"], order["refundedCents"]) for key, order in shop.vendor.orders.items()}
    assert len(shop.table("order_lines")) == sum(len(order["lines"]) for order in shop.vendor.orders.values())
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
            return int(seller.vendor.orders[row["order_id"]].get("trackingNumber") == row["id"])
    charges = Counter(charge["external_id"] for charge in seller.vendor.charges)
    return max((count for name, count in charges.items() if name.partition(":")[0] == row["id"]), default=0)
