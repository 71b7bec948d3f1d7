"""What happens to the sample store, in order."""

import csv
from dataclasses import replace
from decimal import Decimal

from cardsync.cli.demo.checks import check_listings, check_once, check_pool
from cardsync.cli.demo.stage import Stage, say, say_under
from cardsync.cli.local.store import POOL_ACCOUNT, SHOPIFY_ACCOUNT, Card, Store, opening_stock, stock_shopify
from cardsync.cli.local.workspace import workspace
from cardsync_sandbox import Fault, Sandbox


def run_demo() -> None:
    say("The real DAGs, in a temporary Airflow, against a sandbox that stands in for the vendors and misbehaves.")
    with workspace("demo") as processes, Sandbox() as box:
        store = Store(processes.folder)
        stock = opening_stock()
        store.configure()
        in_shopify = stock_shopify(box)
        stage = Stage(box, store, processes)
        _first_night(box, store, stage, stock)
        sold = _sales(box, store, stock, in_shopify[0])
        stock = _day_in_the_shop(stock, sold)
        _second_night(box, store, stage, stock, sold)
        _check_the_annex(box, in_shopify)
        _third_night(box, store, stage, stock)
    say("\nAll checks passed. To see the same store in the Airflow UI, run `make up` or `cardsync up`.")


def _first_night(box: Sandbox, store: Store, stage: Stage, stock: list[Card]) -> None:
    say(f"\nNight 1: the till exports {len(stock):,} rows, an annex keeps its stock in Shopify, and nothing is listed")
    store.export(stock)
    stage.spoil(box.snapcaster, Fault("status", path="/orders", status=429, seconds=1))
    stage.spoil(box.snapcaster, Fault("status", path="/listings/bulk", status=503))
    stage.spoil(box.snapcaster, Fault("drop_after", path="/listings/bulk", skip=2))
    stage.run(("shop", "sync_listings"), (POOL_ACCOUNT, "sync_listings"), (SHOPIFY_ACCOUNT, "sync_listings"))
    _checked(check_listings(box.snapcaster.listings, stock, sold={}))
    _checked(check_pool(box.manapool.on_sale(), stock, sold={}))


def _sales(box: Sandbox, store: Store, stock: list[Card], at_the_annex: Card) -> dict[str, int]:
    last_copy = next(card for card in stock if card.quantity == 1)
    one_of_many = next(card for card in stock if card.quantity > 3 and card.price > 10)
    waiting = box.snapcaster.sell({last_copy.sku: 1})
    shipped = box.snapcaster.sell({one_of_many.sku: 1})
    store.ask(
        "shop",
        {"id": "ship-1", "action": "fulfil", "order_id": shipped, "carrier": "Canada Post", "tracking_number": "0042"},
        {"id": "rma-1", "action": "refund", "order_id": shipped, "amount": "5.00", "reason": "wrong condition"},
    )
    box.add("snapcaster", SHOPIFY_ACCOUNT).sell({at_the_annex.sku: 1})
    say(f"\nThe next day, order {waiting} takes the last {last_copy}. The till doesn't know, so it is held.")
    say(f"  Order {shipped} takes one {one_of_many}. The store ships it, and refunds $5.00.")
    say("  The store buys two packs from CatchBack and a playmat from PS. The annex sells a card online.")
    return {last_copy.sku: 1, one_of_many.sku: 1}


def _day_in_the_shop(stock: list[Card], sold_online: dict[str, int]) -> list[Card]:
    others = [card for card in stock if card.sku not in sold_online]
    sold_out = [replace(card, quantity=0) for card in others[::90]]
    repriced = [replace(card, price=round(card.price * Decimal("1.1"), 2)) for card in others if "Ragavan" in card.name]
    angel = ("mtg", "Baneslayer Angel", "Magic 2011", "nm", "nonfoil", "en")
    bought = Card("M11-100-EN-NM", *angel, Decimal("4.50"), 2, tcgplayer_sku=1000)
    say(f"  In the shop {len(sold_out)} cards sell out, Ragavan goes up 10%, and {bought} is traded in.")
    return list({card.sku: card for card in (*stock, *repriced, *sold_out, bought)}.values())


def _second_night(box: Sandbox, store: Store, stage: Stage, stock: list[Card], sold: dict[str, int]) -> None:
    say("\nNight 2: the refund goes through, but its reply is lost")
    store.export(stock)
    stage.spoil(box.snapcaster, Fault("drop_after", path="/refunds"))
    stage.spoil(box.snapcaster, Fault("status_after", path="/listings/purge", status=502))
    stage.spoil(box.ps, Fault("drop_after", method="POST", path="/orders"))
    stage.spoil(box.shopify, Fault("drop_after", path="inventoryAdjustQuantities"))
    stage.run(
        ("shop", "send_commands"),
        ("shop", "sync_listings"),
        ("shop", "reconcile_orders"),
        (POOL_ACCOUNT, "sync_listings"),
        ("packs", "send_commands"),
        ("mats", "send_commands"),
        (SHOPIFY_ACCOUNT, "sync_listings"),
    )
    _checked(check_listings(box.snapcaster.listings, stock, sold))
    _checked(check_pool(box.manapool.on_sale(), stock, sold))
    refund = check_once(box.snapcaster.refunds, "refund")
    shipment = check_once([each for each in box.snapcaster.orders.values() if each["shippedAt"]], "shipment")
    packs = check_once(box.catchback.purchases, "pack purchase")
    mat = check_once(box.ps.charges, "charge at PS")
    _checked(
        f"{shipment['id']} shipped and was refunded once (${refund['amountCents'] / 100:.2f}). "
        f"CatchBack charged once (${packs['total_charged']:.2f}) and PS once (${mat['amount_cents'] / 100:.2f})"
    )


def _third_night(box: Sandbox, store: Store, stage: Stage, stock: list[Card]) -> None:
    [file] = stage.till_files
    booked = {row["sku"]: int(row["change"]) for row in csv.DictReader(file.read_text("utf-8-sig").splitlines())}
    traded_in = next(card for card in stock if card.sku in booked and card.quantity == 1)
    say(f"\nThe next morning, the till imports the {len(booked)} sales in {file.name}, and the store confirms that.")
    stage.run(("shop", "reconcile_orders"), imported=[file.name])
    say(f"  Another {traded_in} is traded in, so its row says 1, just as it did before the sale.")
    stock = [replace(card, quantity=card.quantity + booked.get(card.sku, 0) + (card is traded_in)) for card in stock]

    say("\nNight 3: the export is newer than the confirmation, so the held sales are released")
    store.export(stock)
    stage.run(("shop", "sync_listings"))
    _checked(check_listings(box.snapcaster.listings, stock, sold={}))


def _check_the_annex(box: Sandbox, stock: list[Card]) -> None:
    listings = check_listings(box.add("snapcaster", SHOPIFY_ACCOUNT).listings, stock, sold={stock[0].sku: 1})
    change = check_once(box.shopify.adjustments, "adjustment in Shopify")
    _checked(f"Shopify changed once, by {change['delta']}. At the annex, {listings}")


def _checked(finding: str) -> None:
    say_under("checked", f"{finding}.")
