"""Works out from their settings which accounts sell the same cards."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

from cardsync.settings.inventory import InventorySource, StockSource

# For each file, query or shop, the locations that are read from it. None at all means every location.
_Place = dict[tuple[str | None, ...], frozenset[str]]


@dataclass(frozen=True)
class Shelf:
    """An account's `inventory`."""

    source: InventorySource
    name: str | None
    """None if the source is written in place."""


@dataclass(frozen=True)
class Sharing:
    groups: list[list[str]]
    """The accounts of each inventory, in alphabetical order."""
    refused: dict[str, str]
    """Why each account can't be used that may sell the same cards as another, without one inventory for both."""


def share(shelves: Mapping[str, Shelf]) -> Sharing:
    """Group the accounts. A refused one stays in its group, so that its sales are still held for the others."""
    groups: list[list[str]] = []
    for account in sorted(shelves):
        joined = [group for group in groups if any(_go_together(account, other, shelves) for other in group)]
        groups = [group for group in groups if group not in joined]
        groups.append(sorted([account, *(other for group in joined for other in group)]))
    refused = _shopify_clashes(shelves)
    for group in groups:
        refused |= _name_clashes({account: shelves[account] for account in group})
    return Sharing(sorted(groups), refused)


def _go_together(account: str, other: str, shelves: Mapping[str, Shelf]) -> bool:
    mine = shelves[account].source
    theirs = shelves[other].source
    if _place(mine) == _place(theirs):
        return True
    named = [_place(shelf.source) for shelf in shelves.values() if shelf.name]
    if mine.shopify or (_place(mine) in named and _place(theirs) in named):
        return False
    return _overlap(_place(mine), _place(theirs))


def _name_clashes(group: Mapping[str, Shelf]) -> dict[str, str]:
    """Why each account is refused whose group has several named inventories."""
    named = {shelf.name: _place(shelf.source) for shelf in group.values() if shelf.name}
    if len(named) < 2:
        return {}
    clashes = {}
    for account, shelf in group.items():
        twins = sorted(name for name, place in named.items() if place == _place(shelf.source))
        if len(twins) > 1:
            clashes[account] = (
                f"the inventories {' and '.join(twins)} read the same stock, so a card could be sold from each. "
                "Keep one of them, and give its name to the accounts of both."
            )
        elif not twins:
            clashes[account] = (
                f"the sources of {account} overlap those of the inventories {' and '.join(sorted(named))}, so it is "
                f"not clear whose cards it sells. Give {account} one of those names, or a named inventory of its own."
            )
    return clashes


def _shopify_clashes(shelves: Mapping[str, Shelf]) -> dict[str, str]:
    live = {account: shelf.source for account, shelf in shelves.items() if shelf.source.shopify}
    return {
        account: (
            f"{account} and {other} may sell the same cards from the shop at {mine.shopify!r}, but their `locations` "
            "or `write_back` differ. Give both one inventory, by its name, or give each its own locations."
        )
        for (account, mine), (other, theirs) in permutations(live.items(), 2)
        if _overlap(_place(mine), _place(theirs))
        and (_place(mine), mine.write_back) != (_place(theirs), theirs.write_back)
    }


def _overlap(mine: _Place, theirs: _Place) -> bool:
    """Whether the two have a source in common, and share a location in every source that they both read."""
    common = mine.keys() & theirs.keys()
    for source in common:
        # One that names no location reads them all.
        both_name_some = mine[source] and theirs[source]
        if both_name_some and not mine[source] & theirs[source]:
            return False
    return bool(common)


def _place(source: InventorySource) -> _Place:
    """Where the stock is, without how its columns are read. A source whose quantity is left unread has no stock."""
    if source.shopify:
        return {(source.shopify,): _locations(source.locations)}
    parts = source.parts
    place: _Place = {}
    for part in [part for part in parts if part.columns.get("quantity", "") is not None] or parts:
        key = _key(part)
        place[key] = place.get(key, frozenset()) | _locations(part.locations or source.locations)
    return place


def _key(part: StockSource) -> tuple[str | None, ...]:
    return part.path and os.path.normpath(part.path), " ".join((part.sql or "").split()), part.connection, part.sheet


def _locations(names: tuple[str, ...]) -> frozenset[str]:
    return frozenset(" ".join(name.casefold().split()) for name in names)
