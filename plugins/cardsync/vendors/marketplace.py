"""What the sync needs from a vendor that takes listings. Frames and tables have the LISTING columns."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import pandas as pd
import pyarrow as pa

from cardsync.errors import CardsyncError
from cardsync.inventory.columns import CARD, LISTING
from cardsync.listing import MalformedListing, Unapplied
from cardsync.transport.loop import AttemptObserver, PermanentApiError, Transport

LIVE = pa.schema(
    [
        *((name, pa.large_string() if name in ("sku", *CARD) else pa.int64()) for name in LISTING),
        ("as_of", pa.timestamp("us", "UTC")),
    ]
)
"""The columns of listings that were read from a marketplace."""


@dataclass(frozen=True)
class Capabilities:
    batch_size: int
    rate_limit: str
    """The name of the rate limit that writes count against."""
    has_as_of: bool
    """Each write carries a time, so a resend or a late request can't bring back a card that has sold.

    Without that, the sync reads a batch's listings back before every attempt, and sends reductions by themselves.
    """


@dataclass(frozen=True, eq=False)
class Match:
    listings: pd.DataFrame
    """One row for each of the marketplace's products, under one of the SKUs that it stands for."""
    unmatched: pd.DataFrame
    """The rows that can't be listed here, each with a `reason`."""


@dataclass(frozen=True)
class LivePage:
    listings: pa.Table
    """It also has `as_of`, which is null where the marketplace keeps no such time."""
    malformed: Sequence[MalformedListing]
    cursor: str | None
    """Where the next page starts."""


class UnknownProducts(CardsyncError):
    """A batch was refused for products that the marketplace doesn't have. `skus` is empty if it didn't say which."""

    def __init__(self, refusal: PermanentApiError, skus: Collection[str]) -> None:
        super().__init__(str(refusal))
        self.refusal = refusal
        self.skus = skus


class Catalog(Protocol):
    """Ties the store's SKUs to a marketplace's products. Its client puts a stand-in for the SKU on an order's line."""

    def learn(self, stock: pd.DataFrame, *, accepted: bool = False) -> None:
        """Note which product each row is, without a request. Only an accepted snapshot can change a SKU's product."""

    def look_up_cards(self) -> None:
        """Ask the marketplace for the product of each card that has none yet. This can take minutes."""

    def awaiting_a_look_up(self) -> list[str]:
        """The names of the listings that `look_up_cards` would ask about."""

    def skus_looked_up_since(self, moment: datetime) -> set[str]:
        """The SKUs for whose products the marketplace has been asked since then."""

    def misnamed(self, listings: Collection[str]) -> set[str]:
        """Those of these listings whose product has turned out to be another card than one of their rows."""

    def skus_of(self, stand_ins: Collection[str]) -> Mapping[str, Sequence[str]]:
        """For each of these that is a stand-in, its product's SKUs, in the order that a sale takes from them."""

    def listings_of(self, stand_ins: Collection[str]) -> Mapping[str, str]:
        """For each of these stand-ins whose product a row has since been matched to, the name of its listing."""

    def describe(self, sku: str) -> str | None:
        """A stand-in's product, in words for a person. None for any other SKU."""

    def skus_under(self, listings: Collection[str]) -> set[str]:
        """The SKUs that these listings stand for."""


class Marketplace(Protocol):
    """Listings go by the store's own SKUs. A marketplace with ids of its own translates both ways."""

    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def catalog(self) -> Catalog | None:
        """None where the marketplace lists any SKU as it is."""

    def match(self, offered: pd.DataFrame, only: Collection[str] | None = None) -> Match:
        """Give each offered card its listing, without a request. The catalog must have learnt the rows.

        With `only`, the rows are those of these listings alone.
        """

    def would_match(self, offered: pd.DataFrame) -> Match:
        """The same, but it stores nothing, and every row without a listing is unmatched, with its reason.

        That includes a row that the catalog hasn't learnt yet, and one of a game that isn't sold there.
        """

    def listed_under(self, skus: Collection[str]) -> Mapping[str, str]:
        """For each of these SKUs that shares a listing with another, the SKU that the listing goes by."""

    def write_time(self, true_at: datetime, last: datetime | None, in_use: Collection[datetime]) -> datetime:
        """The time to send with a plan, given its snapshot's, the last plan's and those that live listings have."""

    def live_listings(self, cursor: str | None = None) -> Iterator[LivePage]: ...

    def reads_needed(self, skus: Collection[str]) -> int:
        """How many requests `read_back` is expected to take."""

    def read_back(self, skus: Collection[str], transport: Transport) -> Iterator[pa.Table]:
        """These listings as they are now, with a table for each request. One that isn't there has no row."""

    def write(
        self, listings: pa.Table, as_of: datetime, transport: Transport, observer: AttemptObserver
    ) -> list[Unapplied]:
        """Send one batch, and return the items that weren't applied."""

    def remove(
        self, listings: pa.Table, as_of: datetime, transport: Transport, observer: AttemptObserver
    ) -> list[Unapplied]:
        """Take one batch off sale, naming each listing."""
