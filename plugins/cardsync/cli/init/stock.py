"""Looks at an export or a Shopify shop, and says what is there."""

from contextlib import closing
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path

import typer

from cardsync.cli.init.asking import Asker
from cardsync.cli.init.credentials import at_shopify, endpoint_of
from cardsync.cli.local.home import Connection
from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError, RetryLater
from cardsync.inventory.formats.tcgplayer import TCGPLAYER
from cardsync.inventory.reader import Inventory, find_exports, read_inventory
from cardsync.money import format_cents
from cardsync.settings.inventory import InventorySource
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.variants import StockReader
from cardsync.tabular.dates import for_any_date, states_a_time
from cardsync.tabular.sources import File, for_any_download

SHOPIFY_CONNECTION = "shopify_main"
_SHOWN = 3


@dataclass(frozen=True)
class Found:
    source: InventorySource
    inventory: Inventory
    shop: Connection | None = None

    @property
    def is_tcgplayers_own(self) -> bool:
        """Whether it is an export as TCGplayer named it, which is what the morning routine takes."""
        return self.inventory.format == TCGPLAYER.name and states_a_time(self.inventory.origin)

    def export(self, zone: tzinfo) -> File:
        return find_exports(self.source, None, zone)[-1]

    def path_of_later_exports(self, store: Path) -> str:
        """Tomorrow's export will have another date or number. A path inside the store's folder moves with it."""
        path = Path(str(self.source.path))
        if path.is_file():
            path = path.with_name(for_any_date(path.name) or for_any_download(path.name))
        return str(path.relative_to(store) if path.is_relative_to(store) else path)


def in_an_export(source: InventorySource) -> Found:
    if "://" in str(source.path):
        raise CardsyncError("Give an export that is on this machine. You can put a URL in its `path` afterwards.")
    path = Path(str(source.path)).expanduser()
    source = source.model_copy(update={"path": str(path.parent.resolve() / path.name)})
    return _described(Found(source, read_inventory(source)))


def in_a_shop(asker: Asker, shop: str, locations: tuple[str, ...]) -> Found:
    source = InventorySource(shopify=SHOPIFY_CONNECTION, locations=locations)
    while True:
        connection = at_shopify(asker, shop)
        try:
            with closing(ShopifyClient(endpoint_of(connection), SystemClock(), None)) as client:
                reader = StockReader.open(client, source)
                typer.echo(f"{client.describe()}\nReading its stock, which takes a few minutes in a large shop.")
                return _described(Found(source, reader.everything().inventory, connection))
        except (CardsyncError, RetryLater) as error:
            if asker.takes_defaults:
                raise CardsyncError(str(error)) from None
            typer.echo(f"  That didn't work. {error}")
            shop = asker.ask("The shop's address", str, shop)


def _described(found: Found) -> Found:
    inventory = found.inventory
    rejected = [f"  Line {row.line}: {row.reason}" for row in inventory.rejected.head(_SHOWN).itertuples()]
    if inventory.rows.empty:
        raise CardsyncError("\n".join([f"{inventory.origin} has no row that can be used.", *rejected]))

    stock = inventory.rows[inventory.rows["quantity"] > 0]
    worth = format_cents(int((stock["quantity"] * stock["price_cents"]).sum()))
    currency = inventory.currency or "in a currency that it doesn't name"
    games = stock["game"].fillna("").replace("", "no game named").value_counts().head(_SHOWN)
    lines = [
        f"{inventory.origin} is in the {inventory.format} format, with {len(inventory.rows):,} SKUs.",
        f"In stock: {len(stock):,} SKUs and {stock['quantity'].sum():,} units, worth {worth} {currency}.",
        f"By game: {', '.join(f'{game} {count:,}' for game, count in games.items()) or 'none'}.",
    ]
    if rejected:
        lines += [f"Rows that can't be read, and won't be listed: {len(inventory.rejected):,}.", *rejected]
    typer.echo("\n".join(lines) + "\n")
    return found
