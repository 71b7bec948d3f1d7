"""A seeded shop: two nights' stock, 2% apart, and the orders that it gets."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import sha256
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd

PAGE_SIZE = 100
GAMES = {"MTG": "Magic: The Gathering", "PKM": "Pokémon", "YGO": "Yu-Gi-Oh!", "LOR": "Lorcana"}
CONDITIONS = {"NM": "Near Mint", "LP": "Lightly Played", "MP": "Moderately Played", "HP": "Heavily Played"}
LANGUAGES = {"EN": "English", "FR": "French", "JA": "Japanese"}

_STEMS = "Ash Thorn Storm Grave Sun Moon Iron Frost Ember Tide Gloom Æther Wild Dawn Rune Bone Mist Star Oath Vine"
_ENDS = "wood fang born song vale fire wing shade forge bloom"
_ROLES = "Dragon Sentinel Oracle Raider Familiar Colossus Ritual Bargain Charm Citadel Séance Herald"
_PLACES = ["".join(parts) for parts in product(_STEMS.split(), _ENDS.split())]
_NAMES = [
    *(f"{place} {role}" for place, role in product(_PLACES, _ROLES.split())),
    *(f"{one}, {role} of {other}" for one, role, other in product(_PLACES[::8], _ROLES.split(), _PLACES[::5])),
    *(f"{one}'s {other} {role}" for one, other, role in product(_PLACES[::4], _PLACES[::3], _ROLES.split())),
]
_SET_SIZE = 300


@dataclass(frozen=True, eq=False)
class Stock:
    old: pd.DataFrame
    new: pd.DataFrame
    """Both have the inventory columns, with `price` in cents, and each is in a random order of its own."""
    counts: dict[str, int]
    """The rows `added`, `changed` and `removed`, which every contestant has to find."""


@lru_cache(maxsize=1)
def stock(rows: int) -> Stock:
    random = np.random.default_rng(7)
    swapped, repriced, recounted = rows * 3 // 1000, rows // 100, rows * 4 // 1000
    cards = _cards(random, rows + swapped)
    old, new = cards.iloc[:rows], cards.iloc[swapped:].copy()
    new.iloc[:repriced, new.columns.get_loc("price")] += random.integers(1, 50, repriced)
    new.iloc[repriced : repriced + recounted, new.columns.get_loc("quantity")] += 1
    old, new = (frame.sample(frac=1, random_state=random, ignore_index=True) for frame in (old, new))
    return Stock(old, new, {"added": swapped, "changed": repriced + recounted, "removed": swapped})


def _cards(random: np.random.Generator, rows: int) -> pd.DataFrame:
    def pick(words: object, places: np.ndarray) -> pd.Series:
        return pd.Series(pd.array(list(words), dtype="str").take(places))

    # A printing comes in four conditions and two finishes, and the shop has about three of the eight.
    printings = rows // 3 + 1
    printing, variant = np.divmod(random.choice(printings * 8, rows, replace=False), 8)
    (sets, number), (foil, grade) = np.divmod(printing, _SET_SIZE), np.divmod(variant, 4)
    set_range = range(sets.max() + 1)
    game = random.choice(4, len(set_range), p=[0.6, 0.25, 0.1, 0.05])[sets]
    language = random.choice(3, rows, p=[0.92, 0.04, 0.04])
    numbers = pick(map(str, range(1, _SET_SIZE + 1)), number)
    codes = pick((np.base_repr(13_000 + each, 36) for each in set_range), sets)
    parts = [codes, numbers, pick(LANGUAGES, language), pick(["NF", "FO"], foil), pick(CONDITIONS, grade)]
    cents = random.lognormal(4.6, 1.4, printings)[printing] * (1 + foil) * (1 - grade * 0.15)
    columns = {
        "sku": pick(GAMES, game).str.cat(parts, sep="-"),
        "game": pick(GAMES.values(), game),
        "name": pick(_NAMES, random.integers(len(_NAMES), size=printings)[printing]),
        "set": pick((f"Tales of {_PLACES[each % 200]} {each // 200 + 1}" for each in set_range), sets),
        "number": numbers,
        "condition": pick(CONDITIONS.values(), grade),
        "finish": pick(["Normal", "Foil"], foil),
        "language": pick(LANGUAGES.values(), language),
        "price": cents.astype(np.int64) + 10,
        "quantity": random.geometric(0.3, rows),
    }
    return pd.DataFrame(columns)


def with_scattered_skus(cards: pd.DataFrame) -> pd.DataFrame:
    """The cards under SKUs of 12 to 20 random digits and letters, which have no beginning in common."""
    hashes = (sha256(sku.encode()) for sku in cards["sku"].tolist())
    return cards.assign(sku=[each.hexdigest()[: 12 + each.digest()[-1] % 9].upper() for each in hashes])


def with_short_texts(cards: pd.DataFrame) -> pd.DataFrame:
    """The cards with SKUs of 12 characters, names of up to 17, and codes for their other traits."""
    parts = cards["sku"].str.split("-", expand=True)
    return cards.assign(
        sku=[sha256(sku.encode()).hexdigest()[:12].upper() for sku in cards["sku"].tolist()],
        game=parts[0],
        name=cards["name"].str[:17].str.strip(),
        set=parts[1],
        language=parts[3],
        condition=parts[5],
    )


def totals(frame: pd.DataFrame) -> list[int]:
    """Rows, units and the sum of the prices."""
    return [len(frame), int(frame["quantity"].sum()), int(frame["price"].sum())]


def write_orders(path: Path, cards: pd.DataFrame, count: int, days_ago: int = 0) -> list[int]:
    """Write a page of orders to a line, and return the orders, their cents, their lines and their units.

    They have three lines each, are from 36 to 2 hours old, and all but the newest tenth have shipped. If they are
    older by `days_ago`, all have shipped.
    """
    picked = cards.iloc[np.random.default_rng(8).integers(len(cards), size=count * 3)]
    lines = zip(picked["sku"].tolist(), picked["price"].tolist(), strict=True)
    start, step = datetime.now(UTC) - timedelta(days=days_ago, hours=36), timedelta(hours=34) / max(count, 1)

    def order(number: int) -> dict[str, object]:
        bought = [next(lines) for _ in range(3)]
        at, shipped = (start + step * number).replace(microsecond=0), days_ago > 0 or number < count * 0.9
        return {
            "id": f"o-{number}",
            "status": "shipped" if shipped else "paid",
            "createdAt": at - timedelta(hours=shipped),
            "updatedAt": at,
            "shippedAt": at if shipped else None,
            "currency": "CAD",
            "totalCents": sum(cents for _, cents in bought),
            "refundedCents": 0,
            "lines": [{"sku": sku, "quantity": 1, "priceCents": cents} for sku, cents in bought],
        }

    with path.open("wb") as file:
        for first in range(0, count, PAGE_SIZE):
            page = [order(number) for number in range(first, min(first + PAGE_SIZE, count))]
            file.write(msgspec.json.encode(page) + b"\n")
    return [count, int(picked["price"].sum()), count * 3, count * 3]


def command_rows(count: int) -> list[dict[str, str]]:
    """Four shipments to each refund, each for an order of its own."""
    return [
        {"id": f"ship-{n}", "action": "fulfil", "order_id": f"o-{n}", "carrier": "UPS", "tracking_number": f"1Z{n:016}"}
        if n % 5
        else {"id": f"rma-{n}", "action": "refund", "order_id": f"o-{n}", "amount": "0.25", "reason": "wrong condition"}
        for n in range(count)
    ]
