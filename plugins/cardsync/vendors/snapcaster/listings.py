"""Snapcaster's listings, whose writes are ordered by `asOf`.

Snapcaster applies a write whose asOf is later than the listing's. It answers `stale` to an earlier one, and takes an
equal one for a resend, which changes nothing.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import repeat
from operator import attrgetter
from typing import Any

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.ledger.stores import Stores
from cardsync.listing import MalformedListing, Unapplied, WriteStatus, folded
from cardsync.transport.loop import AttemptObserver, Transport
from cardsync.transport.messages import Request, Response, UnexpectedResponse
from cardsync.transport.pagination import Page, paginate
from cardsync.vendors.client import Client, page_of
from cardsync.vendors.contract import Contract, Shape, timestamp
from cardsync.vendors.marketplace import LIVE, Capabilities, LivePage, Marketplace, Match
from cardsync.vendors.snapcaster import wire
from cardsync.vendors.snapcaster.client import WRITES

_SECOND = timedelta(seconds=1)
# This many unreadable listings, and no readable one, is a wrong assumption and not a bad listing.
_TOO_MANY_MALFORMED = 20


@dataclass(frozen=True)
class SnapcasterListings:
    contract: Contract
    transport: Transport
    catalog: None = None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(self.contract.batch_size, WRITES, has_as_of=True)

    def match(self, offered: pd.DataFrame, only: Collection[str] | None = None) -> Match:
        return self.would_match(offered)

    def would_match(self, offered: pd.DataFrame) -> Match:
        """Snapcaster has no catalog to match: it lists any SKU."""
        return Match(offered, unmatched=offered[:0])

    def listed_under(self, skus: Collection[str]) -> Mapping[str, str]:
        return {}

    def write_time(self, true_at: datetime, last: datetime | None, in_use: Collection[datetime]) -> datetime:
        """The snapshot's time, moved on to a whole second that is past the last plan's and that no listing has."""
        as_of = true_at.replace(microsecond=0)
        if last:
            as_of = max(as_of, last + _SECOND)
        while as_of in in_use:
            as_of += _SECOND
        return as_of

    def live_listings(self, cursor: str | None = None) -> Iterator[LivePage]:
        return map(self._live_page, paginate(self._fetch, cursor))

    def reads_needed(self, skus: Collection[str]) -> int:
        return 1

    def read_back(self, skus: Collection[str], transport: Transport) -> Iterator[pa.Table]:
        """No call is known that reads chosen listings, so this reads them all."""
        ours = {folded(sku): sku for sku in skus} | {sku: sku for sku in skus}
        for page in replace(self, transport=transport).live_listings():
            theirs = page.listings["sku"].to_pylist()
            names = pa.array([ours.get(sku) or ours.get(folded(sku)) for sku in theirs], pa.large_string())
            yield page.listings.set_column(0, "sku", names).filter(pc.is_valid(names))

    def write(
        self, listings: pa.Table, as_of: datetime, transport: Transport, observer: AttemptObserver
    ) -> list[Unapplied]:
        request = self._request("bulk", wire.Listing, listings, as_of)
        return self._unapplied(listings["sku"].to_pylist(), transport.send(request, observer))

    def remove(
        self, listings: pa.Table, as_of: datetime, transport: Transport, observer: AttemptObserver
    ) -> list[Unapplied]:
        """Each is named, since a cut-off time alone could take every unchanged listing with it."""
        request = self._request("purge", wire.Removal, listings, as_of)
        return self._unapplied(listings["sku"].to_pylist(), transport.send(request, observer))

    def _fetch(self, cursor: str | None) -> Page[msgspec.Raw]:
        query = wire.Query(self.contract.batch_size, cursor)
        response = self.transport.send(self.contract.request("listings", query=query))
        page = self.contract.read(response, wire.ListingPage)
        return page_of(response, page.items, has_more=page.next_cursor is not None, cursor=page.next_cursor)

    def _live_page(self, page: Page[msgspec.Raw]) -> LivePage:
        decode = self.contract.decoder(wire.Listing).decode
        rows = []
        malformed = []
        for raw in page.rows:
            try:
                rows.append(decode(raw))
            except (ValueError, RecursionError) as error:
                malformed.append(MalformedListing(self._sku_in(raw), str(error)))
        if not rows and len(malformed) >= _TOO_MANY_MALFORMED:
            raise UnexpectedResponse(page.response, f"none of its listings can be read ({malformed[0].problem})")
        columns = {name: list(map(attrgetter(name), rows)) for name in LIVE.names}
        return LivePage(pa.table({**columns, "sku": list(map(str, columns["sku"]))}, LIVE), malformed, page.cursor)

    def _sku_in(self, raw: msgspec.Raw) -> str | None:
        listing = msgspec.json.decode(raw)
        sku = listing.get(self.contract.names(wire.Listing)["sku"]) if isinstance(listing, dict) else None
        return str(sku) if isinstance(sku, str | int) and sku != "" else None

    def _request(self, name: str, shape: type[Shape], listings: pa.Table, as_of: datetime) -> Request:
        columns: dict[str, Any] = {
            field: repeat(timestamp(as_of)) if field == "as_of" else listings[field].to_numpy().tolist()
            for field in shape.__struct_fields__
        }
        items = msgspec.json.encode(list(map(self.contract.adapted(shape), *columns.values())))
        return replace(self.contract.request(name, body=wire.Batch(msgspec.Raw(items))), rate_limit=WRITES)

    def _unapplied(self, skus: list[str], response: Response) -> list[Unapplied]:
        """Only an item that the reply names as applied counts as applied."""
        results = self.contract.read(response, wire.Results).results
        applied = self.contract.their_status("applied")
        if [result.sku for result in results if result.status == applied] == skus and len(results) == len(skus):
            return []
        # Of two results for one item, the worse one counts.
        by_sku = {str(each.sku): each for each in sorted(results, key=lambda each: each.status != applied)}
        unapplied = []
        sent = set(skus)
        respelt = {folded(sku): result for sku, result in by_sku.items() if sku not in sent}
        for sku in skus:
            result = by_sku.get(sku) or respelt.get(folded(sku))
            if result is None:
                status = WriteStatus.UNANSWERED
                reason = "Snapcaster's reply didn't mention it."
            elif (word := self.contract.our_status(result.status)) == "stale":
                status = WriteStatus.STALE
                reason = "It was changed on Snapcaster after the export was made."
            elif word != "applied":
                said = response.masked(f"{result.code or word} {result.message or ''}")
                status = WriteStatus.REJECTED
                reason = said.strip()[:300]
            else:
                continue
            unapplied.append(Unapplied(sku, status, reason, response.correlation_id))
        return unapplied


def marketplace(client: Client, stores: Stores) -> Marketplace:
    return SnapcasterListings(client.contract, client.transport)
