"""Opens the shop that an inventory names."""

import logging
from contextlib import AbstractContextManager, closing
from datetime import tzinfo

from cardsync.clock import Clock, SystemClock
from cardsync.errors import CardsyncError, RetryLater
from cardsync.inventory.reader import Inventory, read_inventory
from cardsync.ledger.database import Ledger
from cardsync.ledger.rate_limits import SharedRateLimiter
from cardsync.settings.config import InventoryConfig
from cardsync.settings.inventory import InventorySource
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.shapes import Location
from cardsync.shopify.variants import StockReader
from cardsync.tabular.sources import Connections

log = logging.getLogger(__name__)

# Each reply says how much of the budget is left, so the watcher needn't ask the ledger before each of its polls.
_LOOK_FOR_A_PAUSE_SECONDS = 2.0


def open_shop(
    source: InventorySource, connections: Connections | None, clock: Clock, ledger: Ledger | None = None
) -> AbstractContextManager[ShopifyClient]:
    """A client for the source's shop. With a ledger, all workers that call the shop keep to one budget."""
    if connections is None or source.shopify is None:
        raise CardsyncError("Shopify needs an Airflow connection, so only a DAG can read it.")
    endpoint = connections.endpoint(source.shopify, "shopify")
    rate_limiter = SharedRateLimiter(ledger, f"({endpoint.url})", clock, _LOOK_FOR_A_PAUSE_SECONDS) if ledger else None
    return closing(ShopifyClient(endpoint, clock, rate_limiter))


def require_own_stock(reader: StockReader, inventory: InventoryConfig, connections: Connections | None) -> None:
    """Raise if another inventory reads one of these locations through another connection."""
    for account, source in inventory.other_shops.items():
        if source.shopify != reader.source.shopify and (shared := _shared_locations(reader, source, connections)):
            raise CardsyncError(
                f"{' and '.join(inventory.accounts)} and {account} both sell the cards at "
                f"{' and '.join(each.name for each in shared)} of {reader.client.shop.myshopify_domain}, through the "
                f"connections {reader.source.shopify!r} and {source.shopify!r}. A card could be sold twice, so the "
                "stock was not read. Give the accounts one inventory, by its name, or give each its own `locations`."
            )


def read_any_inventory(source: InventorySource, connections: Connections, zone: tzinfo) -> Inventory:
    """Files, a query or a shop, for a person who is waiting at the command line."""
    if source.shopify is None:
        return read_inventory(source, connections=connections, zone=zone)
    with open_shop(source, connections, SystemClock()) as client:
        return StockReader.open(client, source).everything().inventory


def _shared_locations(reader: StockReader, other: InventorySource, connections: Connections | None) -> list[Location]:
    """The locations that both read. There are none if the other can't be reached, since its sync checks too."""
    try:
        with open_shop(other, connections, reader.client.clock) as client:
            client.attempts = 1
            if client.shop.myshopify_domain != reader.client.shop.myshopify_domain:
                return []
            return [each for each in client.chosen_locations(other.locations) if each in reader.locations]
    except (CardsyncError, RetryLater) as error:
        log.warning("It could not be checked that the connection %r leads to other stock. %s", other.shopify, error)
        return []
