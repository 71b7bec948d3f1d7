"""`cardsync up`: the Airflow UI with the sample store, until Ctrl-C."""

import time
from contextlib import suppress

from cardsync.cli.local.home import Home
from cardsync.cli.local.processes import LOOPBACK, Processes, claim_port
from cardsync.cli.local.rest import Rest
from cardsync.cli.local.server import start_airflow
from cardsync.cli.local.store import Store, connections, opening_stock, stock_shopify
from cardsync.cli.local.workspace import workspace
from cardsync_sandbox import Sandbox

_TICK_SECONDS = 0.5


def run_up(port: int) -> None:
    """The sandbox keeps its state in memory, so each start has a new Airflow and a new ledger to match."""
    port = claim_port(port)
    with suppress(KeyboardInterrupt), workspace("up") as processes, Sandbox() as box:
        print("Starting a sample store, which takes about half a minute.", flush=True)
        store = Store(processes.folder)
        home = Home(processes.folder / "airflow", store.config)
        _open_store(box, store)
        rest = _start(box, store, home, processes, port)
        print(
            f"\n  Airflow    {rest.url}"
            f"\n  Login      admin"
            f"\n  Password   {home.passwords['admin']}"
            f"\n  Sandbox    {box.url}/_sandbox/snapcaster"
            f"\n  Files      {store.folder}"
            f"\n\nThe first night's runs are starting. Edit {store.inventory.name} and trigger shop_sync_listings."
            "\nThe account pool sells the Magic cards of the same file at the sandbox's Mana Pool."
            "\nThe account annex reads its stock from the sandbox's Shopify shop, and writes its sales back."
            "\nCtrl-C stops everything and deletes those files.",
            flush=True,
        )
        while True:
            processes.check()
            box.ps.deliver_webhooks()
            time.sleep(_TICK_SECONDS)


def _open_store(box: Sandbox, store: Store) -> None:
    """Stock the sample store, with two orders so that the first night has something to hold back and to ship."""
    stock = opening_stock()
    store.export(stock)
    stock_shopify(box)
    for card in [card for card in stock if card.quantity > 1][:2]:
        order_id = box.snapcaster.sell({card.sku: 1}, price_cents=int(card.price * 100), force=True)
    store.ask("shop", {"id": "ship-1", "action": "fulfil", "order_id": order_id, "carrier": "Canada Post"})


def _start(box: Sandbox, store: Store, home: Home, processes: Processes, port: int) -> Rest:
    webhook_id, secret = box.ps.subscribe(f"http://{LOOPBACK}:{port}/cardsync-webhooks/mats")
    store.configure(webhook_id)
    rest = start_airflow(home, processes, port, connections(box))
    rest.add_variable("cardsync_mats_webhook_secret", secret)
    for dag_id in rest.dag_ids():
        rest.unpause(dag_id)
    return rest
