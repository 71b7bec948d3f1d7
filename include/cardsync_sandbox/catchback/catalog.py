"""The packs on sale and what they hold. Every category has the same three."""

from typing import Literal
from uuid import NAMESPACE_URL, uuid5

from msgspec import Struct

from cardsync_sandbox.wire import Json, Refusal, Text

BANDS = (("P0", 0.5, 0.7), ("P1", 1.5, 0.25), ("P2", 4.0, 0.05))
"""Each band's id, its cards' value as a multiple of the pack's price, and its odds."""


class Category(Struct, kw_only=True):
    category: Literal["pokemon", "onepiece", "sports", "riftbound", "watches"] = "pokemon"


class Choice(Category, kw_only=True):
    pack_type: Text
    risk_level: Literal["chill", "standard", "aggressive"] = "standard"


def starting_packs() -> dict[str, Json]:
    def pack(pack_type: str, price: int, **fields: object) -> Json:
        return {
            "pack_type": pack_type,
            "name": f"{pack_type.title()} Pack",
            "price": price,
            "available": True,
            "max_quantity": 10,
            "risk_levels": ["chill", "standard", "aggressive"],
            **fields,
        }

    sold_out = {"available": False, "reason": "Out of stock", "max_quantity": 1, "risk_levels": ["standard"]}
    packs = [pack("starter", 8, **sold_out), pack("bronze", 25), pack("silver", 50)]
    return {each["pack_type"]: each for each in packs}


def find(packs: dict[str, Json], choice: Choice) -> Json:
    if choice.pack_type not in packs:
        raise Refusal(404, None, f"No {choice.pack_type} pack is sold to this key.")
    if choice.risk_level not in packs[choice.pack_type]["risk_levels"]:
        raise Refusal(400, None, f"This pack does not open at the risk_level {choice.risk_level}.")
    return packs[choice.pack_type]


def card(card_id: str, category: str, value: float) -> Json:
    return {"id": card_id, "category": category, "name": f"Card {card_id[:4]}", "market_value": value}


def pool(pack: Json, choice: Choice) -> Json:
    bands, cards = [], []
    for band, multiple, odds in BANDS:
        value = pack["price"] * multiple
        count = int(pack["available"])
        bands.append({"bucket_id": band, "min_value": value, "max_value": value, "odds": odds, "hittable_cards": count})
        card_id = str(uuid5(NAMESPACE_URL, f"{choice.category}/{choice.pack_type}/{band}"))
        cards += [{**card(card_id, choice.category, value), "bucket_id": band}] * count
    return {
        **{name: pack[name] for name in ("pack_type", "name", "price", "available")},
        "category": choice.category,
        "risk_level": choice.risk_level,
        "kind": "slab",
        "expected_value": round(sum(band["min_value"] * band["odds"] for band in bands), 2),
        "bands": bands,
        "chase": None,
        "total_cards": len(cards),
        "cards": cards[::-1],
    }
