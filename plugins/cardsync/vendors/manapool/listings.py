"""Mana Pool's listings. A write sets a product's quantity, whatever has sold since the quantity was worked out."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from math import ceil

import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.inventory.columns import CARD
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.products import Product
from cardsync.listing import MalformedListing, Unapplied, WriteStatus
from cardsync.transport.loop import AttemptObserver, PermanentApiError, Transport
from cardsync.transport.messages import Response, UnexpectedResponse
from cardsync.transport.pagination import Page, paginate
from cardsync.vendors.manapool import wire
from cardsync.vendors.manapool.cards import is_tcgplayer_sku, keys_of, names_of, read_stand_in, stand_in
from cardsync.vendors.manapool.client import ManaPool
from cardsync.vendors.manapool.products import Products, why_not_listed, why_unmatched
from cardsync.vendors.marketplace import LIVE, Capabilities, LivePage, Marketplace, Match, UnknownProducts

_NOT_FOUND = 404
_NOT_SOLD_HERE = "Mana Pool sells only Magic, and no custom listing of TCGplayer's."
_NO_CARD = [None] * len(CARD)
# A product's id or TCGplayer SKU, wherever it stands in the details of an error.
_AN_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]+")


class ManaPoolListings:
    def __init__(self, client: ManaPool, stores: Stores) -> None:
        self._client = client
        self._contract = client.contract
        self._store = stores.products
        self.catalog = Products(client, stores.products)

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(min(self._contract.batch_size, wire.LARGEST_WRITE), "requests", has_as_of=False)

    def match(self, offered: pd.DataFrame, only: Collection[str] | None = None) -> Match:
        match = self.would_match(offered)
        matched = set(offered["sku"].tolist()).difference(match.unmatched["sku"].tolist())
        self.catalog.note_offered(matched, only)
        # Nobody has to correct a row that was never meant for Mana Pool.
        return replace(match, unmatched=match.unmatched[match.unmatched["reason"] != _NOT_SOLD_HERE])

    def would_match(self, offered: pd.DataFrame) -> Match:
        """One listing for each product, with the sum of its rows' quantities and the highest of their prices."""
        keys = keys_of(offered)
        products = {each.key: each for each in self._store.with_keys([keyed.key for keyed in keys])}
        # Why each row can't be listed, or a blank. Then the place and the listing of each row that can.
        reasons = []
        places = []
        described = []
        for place, (keyed, name) in enumerate(zip(keys, names_of(offered), strict=True)):
            if not keyed.key:
                reasons.append(keyed.problem or _NOT_SOLD_HERE)
                continue
            reason = why_not_listed(products.get(keyed.key), name)
            reasons.append(reason)
            if not reason:
                product = products[keyed.key]
                places.append(place)
                # Mana Pool is sent no words about a card, so a listing keeps its first, and is never resent for them.
                described.append((product.listed_as, *product.card))
        rows = offered.iloc[places]
        cards = pd.DataFrame(described, rows.index, ["sku", *CARD], dtype="str")
        rows = pd.concat([cards, rows.drop(columns=cards.columns)], axis=1)
        rows["quantity"] = rows.groupby("sku")["quantity"].transform("sum")
        listings = rows.sort_values("price_cents", ascending=False, kind="stable").drop_duplicates("sku").sort_index()
        unmatched = offered.assign(reason=pd.array(reasons, dtype="str"))
        return Match(listings.reset_index(drop=True), unmatched[unmatched["reason"] != ""])

    def listed_under(self, skus: Collection[str]) -> Mapping[str, str]:
        return self._store.names_of(list(skus))

    def write_time(self, true_at: datetime, last: datetime | None, in_use: Collection[datetime]) -> datetime:
        return true_at

    def live_listings(self, cursor: str | None = None) -> Iterator[LivePage]:
        self.catalog.look_up_cards()
        for page in paginate(partial(self._client.listings, self._client.transport), cursor):
            listings, malformed = self._read(page)
            yield LivePage(listings.filter(pc.greater(listings["quantity"], 0)), malformed, page.cursor)

    def reads_needed(self, skus: Collection[str]) -> int:
        batches = self._batches_to_read(skus)
        return self._inventory_pages() if batches is None else len(batches)

    def read_back(self, skus: Collection[str], transport: Transport) -> Iterator[pa.Table]:
        batches = self._batches_to_read(skus)
        if batches is None:
            pages = paginate(partial(self._client.listings, transport))
        else:
            pages = (self._read_batch(transport, batch) for batch in batches)
        wanted = pa.array(list(skus), pa.large_string())
        for page in pages:
            listings, malformed = self._read(page)
            unreadable = [each for each in malformed if each.sku in skus]
            if unreadable:
                raise UnexpectedResponse(page.response, f"{unreadable[0].sku} can't be read ({unreadable[0].problem})")
            yield listings.filter(pc.is_in(listings["sku"], wanted))

    def write(
        self, listings: pa.Table, as_of: datetime, transport: Transport, observer: AttemptObserver
    ) -> list[Unapplied]:
        products = self._products(listings["sku"].to_pylist())
        refused = {name: each for name, each in products.items() if self.catalog.was_refused_lately(each)}
        unapplied = [Unapplied(name, WriteStatus.REJECTED, each.problem or "") for name, each in refused.items()]
        rest = listings.filter([name not in refused for name in listings["sku"].to_pylist()])
        return unapplied + self._send(transport, rest, observer)

    def remove(
        self, listings: pa.Table, as_of: datetime, transport: Transport, observer: AttemptObserver
    ) -> list[Unapplied]:
        """Write a quantity of 0. That can't bring a card back, so it needs no read first."""
        try:
            unapplied = self._send(transport, listings, observer)
        except UnknownProducts:
            # A product that has left the catalog fails the batch, and needs no removal.
            transport = replace(transport, is_paid_for=False)
            live = pa.concat_tables([LIVE.empty_table(), *self.read_back(listings["sku"].to_pylist(), transport)])
            on_sale = live.filter(pc.greater(live["quantity"], 0))["sku"]
            unapplied = self._send(transport, listings.filter(pc.is_in(listings["sku"], on_sale)), observer)
        return [each for each in unapplied if each.status != WriteStatus.POSTPONED]

    def _batches_to_read(self, skus: Collection[str]) -> list[list[str]] | None:
        """The listings' TCGplayer SKUs, or None if some have none, or reading every listing takes fewer requests."""
        keys = [each.key for each in self._products(skus).values() if not self.catalog.was_refused_lately(each)]
        batches = [keys[start : start + wire.LARGEST_READ] for start in range(0, len(keys), wire.LARGEST_READ)]
        is_quicker = len(batches) <= 1 or len(batches) <= self._inventory_pages()
        return batches if is_quicker and all(map(is_tcgplayer_sku, keys)) else None

    def _inventory_pages(self) -> int:
        return max(1, ceil(self._store.count_ids() / wire.LARGEST_INVENTORY_PAGE))

    def _products(self, names: Collection[str]) -> dict[str, Product]:
        """The product of each listing, under its TCGplayer SKU if that is known. A stand-in names its own."""
        # A listing may have several keys. Its TCGplayer SKU is sorted last, and so is the one that is returned.
        products = sorted(self._store.listed_as(list(names)), key=lambda each: is_tcgplayer_sku(each.key))
        for name in names:
            if its := read_stand_in(name):
                products.append(Product(its.product, listed_as=name, first_sku=name, card=[], product_id=its.product))
        return {each.listed_as: each for each in products if not why_unmatched(each)}

    def _read_batch(self, transport: Transport, keys: Sequence[str]) -> Page[msgspec.Raw]:
        request = self._contract.request("read_by_sku", body=wire.Skus(list(map(int, keys))))
        response = transport.send(replace(request, only_reads=True))
        return Page(self._contract.read(response, wire.Inventory).inventory, None, response)

    def _read(self, page: Page[msgspec.Raw]) -> tuple[pa.Table, list[MalformedListing]]:
        """A page's listings under our names. One that is none of our products goes by a stand-in."""
        decode = self._contract.decoder(wire.Listing).decode
        items = []
        unreadable = []
        for raw in page.rows:
            try:
                items.append(decode(raw))
            except (ValueError, RecursionError) as error:
                unreadable.append((self._product_in(raw), str(error)))
        of_the_unreadable = [product for product, _ in unreadable if product]
        if unreadable and not items and not of_the_unreadable:
            raise UnexpectedResponse(page.response, f"none of its listings can be read ({unreadable[0][1]})")
        ours = self.catalog.note([item.product for item in items] + of_the_unreadable)

        def described(product: wire.Product) -> tuple[str | None, ...]:
            its = ours.get(product.id)
            if its:
                return (its.listed_as, *its.card)
            return (stand_in(product.tcgplayer_sku, product), *_NO_CARD)

        rows = [(*described(e.product), int(e.price_cents), int(e.quantity), e.effective_as_of) for e in items]
        if rows:
            columns = [list(cells) for cells in zip(*rows, strict=True)]
            table = pa.table(columns, schema=LIVE)
        else:
            table = LIVE.empty_table()
        malformed = []
        for product, why in unreadable:
            name = described(product)[0] if product else None
            malformed.append(MalformedListing(name, why))
        return table, malformed

    def _product_in(self, raw: msgspec.Raw) -> wire.Product | None:
        with suppress(ValueError, RecursionError):
            return self._contract.decoder(wire.Listed).decode(raw).product
        return None

    def _send(self, transport: Transport, listings: pa.Table, observer: AttemptObserver) -> list[Unapplied]:
        """Write the listings, and return those that weren't applied.

        Those without a TCGplayer SKU go first, since their reply may show that another row is the same product.
        """
        amounts = {row["sku"]: row for row in listings.select(["sku", "price_cents", "quantity"]).to_pylist()}
        products = self._products(amounts)
        unapplied = [
            Unapplied(name, WriteStatus.POSTPONED, "It has turned out to share another SKU's listing.")
            for name in amounts
            if name not in products
        ]
        for route, by_sku in (("write_by_product", False), ("write_by_sku", True)):
            sent = {}
            items = {}
            for product in products.values():
                if is_tcgplayer_sku(product.key) != by_sku:
                    continue
                key = product.key if by_sku else str(product.product_id)
                amount = amounts[product.listed_as]
                sent[key] = product
                items[key] = _item(product, amount["price_cents"], amount["quantity"])
            if not sent:
                continue
            try:
                response = transport.send(self._contract.request(route, body=list(items.values())), observer)
            except PermanentApiError as error:
                if error.status != _NOT_FOUND or error.attempt.api_error is None:
                    raise
                raise self._unknown(error, sent) from None
            unapplied += [
                Unapplied(sent[key].listed_as, status, reason, response.correlation_id)
                for key, status, reason in self._unconfirmed(response, items)
            ]
        return unapplied

    def _unknown(self, error: PermanentApiError, sent: Mapping[str, Product]) -> UnknownProducts:
        body = self._contract.read(error.attempt.response, wire.Error) if error.attempt.response else None
        details = msgspec.json.encode(body and body.details).decode()
        named = [sent[key] for key in sent.keys() & _AN_ID.findall(details)]
        # A product that was sent alone is the unknown one, whether or not the error names it.
        self.catalog.note_unknown(sent.values() if len(sent) == 1 else named)
        return UnknownProducts(error, {each.listed_as for each in named})

    def _unconfirmed(self, response: Response, items: Mapping[str, wire.Write]) -> Iterator[tuple[str, str, str]]:
        """The key, status and reason of each item that didn't come back with the price and quantity that were sent."""
        reply = self._contract.read(response, wire.Inventory)
        shown: list[wire.Listing] = []
        for raw in reply.inventory:
            with suppress(ValueError, RecursionError):
                shown.append(self._contract.decoder(wire.Listing).decode(raw))
        self.catalog.note(each.product for each in shown)
        # An item was sent under one of its product's two ids, so the reply is looked up by either.
        came_back = {}
        for listing in shown:
            tcgplayer_sku = str(int(listing.product.tcgplayer_sku or 0))
            came_back[listing.product.id] = (listing.price_cents, listing.quantity)
            came_back[tcgplayer_sku] = (listing.price_cents, listing.quantity)
        skipped = {}
        for entry in reply.skipped or ():
            key = str(entry.get("tcgplayer_sku") or entry.get("product_id"))
            skipped[key] = response.masked(str(entry.get("reason")))[:300]
        for key, item in items.items():
            if key in skipped:
                yield key, WriteStatus.REJECTED, f"Mana Pool skipped it: {skipped[key]}."
            elif key not in came_back:
                yield key, WriteStatus.UNANSWERED, "Mana Pool's reply didn't mention it."
            elif came_back[key] != (item.price_cents, item.quantity):
                yield key, WriteStatus.UNANSWERED, "Mana Pool's reply shows another price or quantity."


def _item(product: Product, price_cents: int, quantity: int) -> wire.Write:
    # Even a removal needs a price, and one of a listing that never went out has none.
    price_cents = max(price_cents, 1)
    if is_tcgplayer_sku(product.key):
        return wire.Write(price_cents, quantity, tcgplayer_sku=int(product.key))
    unmatched = read_stand_in(product.listed_as)
    kind = "mtg_sealed" if unmatched and not unmatched.card else "mtg_single"
    return wire.Write(price_cents, quantity, product_type=kind, product_id=product.product_id)


def marketplace(client: ManaPool, stores: Stores) -> Marketplace:
    return ManaPoolListings(client, stores)
