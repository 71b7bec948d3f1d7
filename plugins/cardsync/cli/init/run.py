"""Makes the store's folder. Its settings are written last, so an `init` that was cut short can simply be run again."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import typer

from cardsync.cli.init import asking, stock
from cardsync.cli.init.answers import INVENTORY, Answers, settings_file
from cardsync.cli.init.asking import Asker
from cardsync.cli.init.interview import Interview
from cardsync.cli.init.stock import Found
from cardsync.cli.local.folder import StoreFolder
from cardsync.cli.local.home import Connection
from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError
from cardsync.ledger.files import Files
from cardsync.settings.account import Listings
from cardsync.settings.inventory import InventorySource
from cardsync.settings.uploads import folder_of, located
from cardsync.stock.freshness import require_fresh
from cardsync.stock.uploads import stored_name
from cardsync_sandbox.standalone import PORT


@dataclass(frozen=True)
class Given:
    """What the command line has said."""

    export: InventorySource | None
    shop: str | None
    locations: tuple[str, ...]
    vendors: list[str]
    sandbox_port: int | None
    takes_defaults: bool


def run_init(path: Path, given: Given) -> None:
    store = StoreFolder(path)
    store.require_unused()
    vendors = asking.marketplaces(" ".join(given.vendors)) if given.vendors else []
    asker = Asker(given.takes_defaults)
    found = _look(asker, given)
    interview = Interview(asker, found, store.path, given.sandbox_port)
    answers = interview.answers(vendors)
    connections = interview.connections(answers)

    typer.echo(f"\nMaking {store.path}, which takes about half a minute.")
    with store.opened() as (home, processes):
        store.require_unused()
        store.migrate(home, processes)
        store.add_connections(home, processes, connections)
        if answers.inventory.get("upload"):
            _keep_as_the_first_upload(found, answers, home.ledger.parent)
        store.write_settings(settings_file(answers))

    typer.echo(f"Wrote {store.config}. The secrets are encrypted, with a key that is in {store.data.name}/.")
    for task in _still_to_do(found, answers, connections):
        typer.echo(f"To do: {task}")
    typer.echo("\nNext:")
    if given.sandbox_port:
        option = "" if given.sandbox_port == PORT else f" --port {given.sandbox_port}"
        typer.echo(f"  cardsync sandbox{option}    (leave it running, in another terminal)")
    typer.echo(f"  cardsync up {shlex.quote(str(path))}")


def _look(asker: Asker, given: Given) -> Found:
    if given.export:
        return stock.in_an_export(given.export)
    if given.shop:
        return stock.in_a_shop(asker, given.shop, given.locations)
    if given.takes_defaults:
        raise CardsyncError("Say where the stock is, with --export FILE or --shopify SHOP. Nothing was written.")

    def look(answer: str) -> Found:
        # A terminal quotes the name of a file that is dragged into it.
        answer = answer.strip("'\"")
        if ".myshopify.com" in answer:
            return stock.in_a_shop(asker, answer, given.locations)
        return stock.in_an_export(InventorySource(path=answer or ".", locations=given.locations))

    return asker.ask("Your till's export, or your shop's address, such as cards.myshopify.com", look)


def _keep_as_the_first_upload(found: Found, answers: Answers, storage: Path) -> None:
    export = found.export(answers.zone)
    folder = folder_of(located(InventorySource(upload=True), INVENTORY, str(storage), None))
    Files(storage).write(f"{folder}/{stored_name(export.origin, export.made_after)}", export.path.read_bytes())


def _still_to_do(found: Found, answers: Answers, connections: Mapping[str, Connection]) -> Iterator[str]:
    for name, connection in connections.items():
        if connection.conn_type != "smtp" and not connection.password:
            yield f"fill in the connection {name}, under Admin > Connections once the store is up."
    for name, rate in answers.rates.items():
        if rate is None:
            yield f"give {name} its `exchange_rate` in the settings. Nothing is listed there without it."
    if not found.shop:
        export = found.export(answers.zone)
        try:
            require_fresh(Listings().max_age_hours, export.origin, export.taken_at, SystemClock().now())
        except CardsyncError as error:
            yield str(error)
