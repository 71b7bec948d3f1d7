"""Finds in Mana Pool's catalog the products that have a card's five traits.

No call searches by those. The list of variants in stock gives each printing's Scryfall ids, and a look-up of those ids
gives all of the printing's products, in stock or not.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice

from cardsync.transport.http import HttpClient
from cardsync.transport.messages import Response, UnexpectedResponse
from cardsync.vendors.client import Client
from cardsync.vendors.contract import S
from cardsync.vendors.manapool import wire
from cardsync.vendors.manapool.cards import card_key, language_of, printing_of

# A row has about 400 bytes, so the usual limit on a reply would end at 80,000 variants. Magic has more cards than that.
LARGEST_LIST = 512 * 2**20
_TIMEOUT_SECONDS = 300
# The download is reported to break off now and then. New cards wait for it, and the next sync tries it again.
_ATTEMPTS = 3
# One shop was blocked for two hours after 60 to 70 calls. With these, a first push of 10,000 stays under 30.
_MOST_LOOK_UPS = 12

Fitting = dict[str, str]
"""The name of each product, by its id."""


def fitting_products(client: Client, keys: Sequence[str]) -> Iterator[dict[str, Fitting]]:
    """The products that fit each key, for one request's worth of keys at a time.

    The printings that have a card with no fit in stock are looked up first. Once the look-ups are used up, a card with
    a fit in stock goes by that, and the others are left out. The catalog is public, so the requests have no token.
    """
    fits = {key: Fitting() for key in keys}
    scryfall_ids = {printing_of(key): set[str]() for key in keys}
    http = HttpClient(client.title, client.endpoint, None, None, _TIMEOUT_SECONDS, largest_response=LARGEST_LIST)
    with closing(http):
        transport = replace(client.transport, http=http, attempts=min(client.transport.attempts, _ATTEMPTS))
        for row in _rows(client, transport.send(client.contract.request("catalog")), wire.InStock):
            key = _key(row, row)
            if (printing := printing_of(key)) in scryfall_ids:
                scryfall_ids[printing].add(row.scryfall_id)
            if key in fits:
                fits[key][row.product_id] = row.name
        yield {key: fits.pop(key) for key in keys if not scryfall_ids[printing_of(key)]}
        unfitted = {printing_of(key) for key, ids in fits.items() if not ids}
        in_turn = sorted(fits, key=lambda key: printing_of(key) not in unfitted)
        for some_keys, asked in islice(_batches(in_turn, scryfall_ids), _MOST_LOOK_UPS):
            found = {key: fits.pop(key) for key in some_keys}
            query = wire.PrintingQuery(sorted(asked), languages=sorted(set(map(language_of, some_keys))))
            request = client.contract.request("printings", query=query)
            for card in _rows(client, transport.send(request), wire.Printing):
                for variant in card.variants:
                    if (key := _key(card, variant)) in found:
                        found[key][variant.product_id] = card.name
            yield found
        yield {key: ids for key, ids in fits.items() if ids}


def _batches(keys: Sequence[str], scryfall_ids: Mapping[str, set[str]]) -> Iterator[tuple[list[str], set[str]]]:
    """The keys in groups whose Scryfall ids fit into one look-up, each group with those ids."""
    batch = list[str]()
    asked = set[str]()
    for key in keys:
        its = scryfall_ids[printing_of(key)]
        if batch and len(asked | its) > wire.LARGEST_LOOK_UP:
            yield batch, asked
            batch = []
            asked = set()
        batch.append(key)
        asked |= its
    if batch:
        yield batch, asked


def _key(card: wire.InStock | wire.Printing, variant: wire.Variant) -> str:
    return card_key(card.set_code, card.number, variant.language_id, variant.finish_id, variant.condition_id)


def _rows(client: Client, response: Response, shape: type[S]) -> Iterator[S]:
    """Those that can be read. It raises if none can."""
    rows = client.contract.read(response, wire.Catalog).data
    decode = client.contract.decoder(shape).decode
    unreadable = 0
    for raw in rows:
        try:
            yield decode(raw)
        except (ValueError, RecursionError) as error:
            unreadable += 1
            if unreadable == len(rows):
                raise UnexpectedResponse(response, f"none of its rows can be read ({error})") from None
