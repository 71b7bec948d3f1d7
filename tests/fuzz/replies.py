"""Fuzzers of what Mana Pool and Shopify send. The sandbox gives the well-formed input, over a real socket."""

import json
from dataclasses import replace
from decimal import Decimal
from functools import partial

import pyarrow as pa

from cardsync.commands.write_back import write_back
from cardsync.orders.ingest import read_order, read_to_present
from cardsync.shopify import bulk
from cardsync.shopify.changes import ChangeFinder
from cardsync.shopify.source import open_shop
from cardsync.shopify.variants import StockReader
from cardsync.stock.tracking import update_holds
from cardsync.transport.loop import AttemptObserver
from cardsync.vendors.manapool import webhooks
from cardsync.vendors.manapool.cards import card_key
from cardsync.vendors.manapool.variants import fitting_products
from cardsync_sandbox import Fault
from tests.fuzz.files import check_inventory
from tests.shopify.sellers import add_seller


def _with_spoilt_replies(mutator, vendor, calls):
    """Yield each call in turn, with one of its first replies spoilt. `calls` has how many replies each gets."""
    handle, until_the_spoilt_one = vendor.handle, 0

    def spoil(request):
        nonlocal until_the_spoilt_one
        reply, until_the_spoilt_one = handle(request), until_the_spoilt_one - 1
        if until_the_spoilt_one:
            return reply
        body = mutator.json(reply.content.decode())
        mutator.last = f"{request.method} {request.path} gives {body}"
        return replace(reply, body=body.encode())

    vendor.handle = spoil
    while True:
        for call, replies in calls.items():
            until_the_spoilt_one = mutator.randint(1, replies)
            yield partial(lambda call: [call()], call)


def _mana_pool(world):
    pool = world.account("pool", "manapool", pricing={"currency": "USD"})
    pool.details = {"A": {"tcgplayer_sku": 101}, "B": {"tcgplayer_sku": 102}}
    pool.export({"A": 3, "B": 1})
    pool.sync()
    return pool, pool.vendor.sell({"101": 1, "102": 1})


def mana_pool_replies(mutator, world):
    pool, order_id = _mana_pool(world)
    pool.vendor.set_status(order_id, "shipped", {"in_transit_at": "2026-10-20T03:00:00Z"})
    pool.vendor.add_product("DFT", "152")
    listings = pa.table({"sku": ["A", "B"], "price_cents": [200, 200], "quantity": [2, 1]})
    with pool.job() as job:

        def order():
            read_order(job, order_id)
            update_holds(job)

        def write():
            job.marketplace.write(listings, job.clock.now(), AttemptObserver())

        def refused_write():
            error = {"status": 404, "message": "Not found", "details": [{"tcgplayer_sku": 103}], "error": "unknown"}
            pool.vendor.inject(Fault("status", status=404, body=error))
            try:
                write()
            finally:
                pool.vendor.clear_faults()

        def match():
            list(fitting_products(job.client, [card_key("DFT", "152", "EN", "NF", "NM")]))

        def read(tables):
            for table in tables():
                assert all(quantity >= 0 for quantity in table["quantity"].to_pylist())

        calls = [
            order,
            partial(read_to_present, job),
            partial(read, lambda: [page.listings for page in job.marketplace.live_listings()]),
            partial(read, lambda: [job.marketplace.read_back(["A", "B"])]),
            write,
            refused_write,
            match,
            job.client.account_id,
            partial(webhooks.addresses, job.client),
        ]
        backup = world.backup()
        for number, attempt in enumerate(
            _with_spoilt_replies(mutator, pool.vendor, dict.fromkeys(calls, 1) | {match: 2})
        ):
            # What a spoilt reply has left in the ledger would make the later calls shorter and shorter.
            if number % (5 * len(calls)) == 0:
                world.restore(backup)
            yield attempt


def mana_pool_webhook(mutator, world):
    pool, order_id = _mana_pool(world)
    seed = json.dumps({"order": pool.vendor.orders[order_id]})
    summary = {name: pool.vendor.orders[order_id][name] for name in ("id", "created_at", "latest_fulfillment_status")}
    with pool.job() as job:

        def check(body):
            if event := webhooks.DELIVERIES.read_event(job.account.api, {}, body.encode()):
                # `int` refuses a number with thousands of digits, which a field that cardsync skips may hold.
                assert event.order_id == json.loads(body, parse_int=Decimal)["order"]["id"]
                assert event.order_id.strip(".") or len(event.order_id) > 2
                job.stores.webhooks.add(event, job.clock.now())
            return event is not None

        while True:
            yield partial(check, mutator.json(mutator.choice([seed, json.dumps({"order": summary})])))


def _shopify(world):
    shopify = world.box.shopify
    shopify.add_location("Mall")
    shopify.add_variant("XLN-65-EN-NF-1", {"Main Street": 10**5, "Mall": -1}, title="Opt [Ixalan]")
    shopify.add_variant("B", 1)
    shop = add_seller(world, "shop", {"shopify": "shopify", "write_back": True})
    shop.sync()
    return shop


def shopify_bulk_file(mutator, world):
    def check(lines):
        path.write_bytes("".join(f"{line}\n" for line in lines).encode())
        return check_inventory(reader.from_file(path, len(lines), world.clock.now()).inventory)

    shop, path = _shopify(world), world.folder / "variants.jsonl"
    with open_shop(shop.account.inventory, shop.connections, world.clock, world.ledger) as client:
        reader = StockReader.open(client, shop.account.inventory)
        operation = bulk.wait_for(client, bulk.start(client, reader.locations), bulk.LONGEST_READ)
        with bulk.download(client, operation) as downloaded:
            seeds = downloaded.read_text().splitlines()
        while True:
            yield partial(check, [*mutator.sample(seeds, mutator.randint(0, 2)), mutator.json(mutator.choice(seeds))])


def shopify_replies(mutator, world):
    shop, shopify = _shopify(world), world.box.shopify
    source, backup = shop.account.inventory, world.backup()

    def read(how):
        with open_shop(source, shop.connections, world.clock) as client:
            how(StockReader.open(client, source))

    def find_changes(reader):
        finder = ChangeFinder(world.clock.now(), world.clock.now().replace(year=2020))
        finder.poll(reader.client, reader.locations)
        finder.begin_sweep(reader.locations)
        while finder.walk(reader.client, lambda _: {}):
            pass

    def write_a_sale_back():
        world.restore(backup)
        shop.vendor.orders.clear()
        shop.vendor.sell({"XLN-65-EN-NF-1": 1}, force=True)
        shop.read_orders()
        with shop.job() as job:
            write_back(job)

    calls = {
        partial(read, lambda reader: check_inventory(reader.everything().inventory)): 4,
        partial(read, find_changes): 8,
        write_a_sale_back: 4,
    }
    yield from _with_spoilt_replies(mutator, shopify, calls)


FUZZERS = [mana_pool_replies, mana_pool_webhook, shopify_bulk_file, shopify_replies]
