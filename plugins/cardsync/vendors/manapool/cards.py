"""The keys by which a row of the stock and a product of Mana Pool's are known to be the same card.

A key is a TCGplayer SKU, such as `8553809`, or a set code, number, language, finish and condition, such as
`DFT-152-EN-NF-NM`. Keys are never compared loosely, and the names must agree too.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from cardsync.inventory import vocabulary
from cardsync.tabular.text import from_frame, matches
from cardsync.vendors.manapool import names, wire

_UNMATCHED = "manapool"
_STAND_IN = re.compile(f"{_UNMATCHED}:(.*):([^:]*)")
_LANGUAGES = {"zhs": "CS", "zht": "CT", "grc": "EL"} | {
    code.lower(): code for code in ("EN", "JA", "FR", "IT", "DE", "ES", "AR", "HE", "KO", "LA", "PH", "PT", "RU", "SA")
}
_FINISHES = {"nonfoil": "NF", "foil": "FO", "etched": "EF", "etched foil": "EF", "foil etched": "EF"}
_CONDITIONS = {grade.lower(): grade for grade in ("NM", "LP", "MP", "HP", "DMG")}
_TCGPLAYER_SKU = re.compile(r"0*([1-9][0-9]{0,9})")
_CUSTOM_ID = r"[Cc]-[0-9]+"
# A number in The List starts with another set's code, as in PLST-XLN-65-EN-NF-1.
_BINDER_SKU = re.compile(
    r"(?P<set>[A-Z0-9]+)-((?<=^PLST-)[A-Z0-9]+-(?=\d))?[0-9A-Za-z/]+-(?P<variant>.+-)?[A-Z]{2,3}-(NF|FO)-[0-9]"
)
_BLEMISHES = {
    "signed": "signed",
    "altered": "altered",
    "misprint": "misprinted",
    "artist proof": "an artist proof",
    "proxy": "a proxy",
}
_BLEMISH = re.compile(rf"[(\[]({'|'.join(_BLEMISHES)})[)\]]", re.IGNORECASE | re.ASCII)
# A name in one of these languages can't be told from an English one by its letters.
_IN_LATIN_LETTERS = {"fr", "de", "es", "it", "pt", "la"}
_OTHER_LETTERS = re.compile(r"[\u0370-\u1dff\u3040-\ud7ff]")
# `018/264` is card 18 of a set of 264.
_OF_SO_MANY = re.compile(r"(?<=\d)/\d+$")
_GIVE_AN_ID = "A TCGplayer SKU would say which product it is."


class _Row(NamedTuple):
    """A row of the stock, with a blank for each column that it lacks."""

    sku: str
    tcgplayer_sku: str
    product_kind: str
    game: str
    name: str
    set: str
    set_code: str
    number: str
    condition: str
    finish: str
    language: str


class Keyed(NamedTuple):
    """A row's key, or why it has none. It has neither if it isn't meant for Mana Pool."""

    key: str = ""
    problem: str = ""


class StandIn(NamedTuple):
    card: str
    """Its key by traits, which a sealed product doesn't have."""
    product: str
    """Its TCGplayer SKU, or else Mana Pool's id."""


def keys_of(stock: pd.DataFrame) -> list[Keyed]:
    columns = stock.reindex(columns=list(_Row._fields)).astype("str").fillna("")
    # Only a web shop's rows are marked as graded, and any file may have a slab.
    is_a_slab = matches(from_frame(columns["name"]), vocabulary.GRADED.pattern)
    columns.loc[is_a_slab, "product_kind"] = "graded"
    rows = map(_Row, *(column.tolist() for _, column in columns.items()))
    keys = list(map(_key_of, rows))
    if "tcgplayer_sku" not in stock:
        return keys
    # In a TCGplayer export, such an id is the seller's own listing of one copy, with a photo.
    custom = columns["sku"].str.fullmatch(_CUSTOM_ID) & (columns["tcgplayer_sku"] == "")
    return [Keyed() if is_custom else key for key, is_custom in zip(keys, custom.tolist(), strict=True)]


def is_tcgplayer_sku(key: str) -> bool:
    return key.isdecimal()


def names_of(stock: pd.DataFrame) -> list[str]:
    """The name that each row's product must agree with. It is blank where an id has to be taken on trust."""
    ours = stock["name"].astype("str").fillna("").tolist()
    if "tcgplayer_sku" not in stock:
        return ours
    traits = stock.reindex(columns=["tcgplayer_sku", "language"]).astype("str").fillna("")
    # Mana Pool's names are in English, so `Blitzschlag` shares no word with that of its own product.
    may_be_translated = (traits["tcgplayer_sku"] != "") & (traits["language"] != "en")
    languages = traits["language"][may_be_translated].tolist()
    for place, language in zip(np.flatnonzero(may_be_translated).tolist(), languages, strict=True):
        if language in _IN_LATIN_LETTERS or _OTHER_LETTERS.search(ours[place]):
            ours[place] = ""
    return ours


def why_another_card(key: str, ours: str | None, theirs: str | None) -> str:
    """Why a row of our name can't be the product that its key leads to, which has their name. A blank if it can.

    None is a name that has not been noted yet.
    """
    if ours is None or not theirs or ours == theirs:
        return ""
    if not is_tcgplayer_sku(key):
        if names.name_one_card(ours, theirs, set_code=key.partition("-")[0]):
            return ""
        return (
            f"The row is {repr(ours) if ours else 'without a name'}, but at Mana Pool {printing_of(key)} is "
            f"{theirs!r}. Correct its name, set code or number. {_GIVE_AN_ID}"
        )
    # An id is exact, and real names differ: TCGplayer's `Astral Titan - Primeval Titan (Showcase)` is one card.
    if not ours or names.share_a_word(ours, theirs):
        return ""
    return (
        f"The row is {ours!r}, but at Mana Pool the TCGplayer SKU {key} is {theirs!r}. Correct the name or the id, "
        "which must be that of a SKU and not of a product. If the name is not in English, give the row its language."
    )


def language_of(key: str) -> str:
    return key.rsplit("-", 3)[1]


def card_key(set_code: str, number: str, language: str, finish: str | None, condition: str | None) -> str:
    return f"{set_code}-{number.lstrip('0') or '0'}-{language}-{finish}-{condition}".upper()


def printing_of(key: str) -> str:
    """The set code and number in a card's key."""
    return key.rsplit("-", 3)[0]


def stand_in(tcgplayer_sku: float | str | None, product: wire.Product | None = None) -> str:
    """What a product goes by in place of a SKU of ours. It holds all that is needed to find one later."""
    card = ""
    its_id = ""
    if product:
        its_id = product.id
        single = product.single
        if single:
            card = card_key(single.set, single.number, single.language_id, single.finish_id, single.condition_id)
    return f"{_UNMATCHED}:{card}:{int(tcgplayer_sku) if tcgplayer_sku else its_id}"


def read_stand_in(sku: str) -> StandIn | None:
    """None for any other SKU."""
    found = _STAND_IN.fullmatch(sku)
    return StandIn(*found.groups()) if found else None


def _key_of(row: _Row) -> Keyed:
    if row.game not in ("mtg", ""):
        return Keyed()
    # The last brackets of a title such as `Opt [Signed]` are read as its set.
    noted = _BLEMISH.search(row.name) if "(" in row.name or "[" in row.name else None
    blemish = _BLEMISHES.get((noted[1] if noted else row.set).lower())
    if blemish:
        return Keyed(problem=f"A listing on Mana Pool can't say that the card is {blemish}.")
    if row.product_kind == "graded":
        return Keyed(problem="A listing on Mana Pool can't say that the card is graded.")
    if given := row.tcgplayer_sku:
        found = _TCGPLAYER_SKU.fullmatch(given)
        return Keyed(found[1]) if found else Keyed(problem=f"{given!r} can't be a TCGplayer SKU.")
    return _key_by_traits(row)


def _key_by_traits(row: _Row) -> Keyed:
    binder = _BINDER_SKU.fullmatch(row.sku)
    if binder and binder["variant"]:
        return Keyed(problem="It is a special printing, which its set and number don't tell from the usual one.")
    codes = (binder["set"] if binder else "", row.set_code, row.set)
    set_code = next(filter(vocabulary.SET_CODE.fullmatch, codes), "")
    number = _OF_SO_MANY.sub("", row.number) if "/" in row.number else row.number
    finish = _FINISHES.get(row.finish, "")
    traits = {
        "set code": set_code,
        "number": number,
        "language": _LANGUAGES.get(row.language, ""),
        "finish": finish,
        "condition": _CONDITIONS.get(row.condition, ""),
    }
    missing = [trait for trait, value in {"game": row.game, **traits}.items() if not value]
    if missing:
        advice = "" if row.game else " If the cards that name no game are all Magic, give the inventory `game: mtg`."
        return Keyed(problem=f"It has no TCGplayer SKU, and no {' or '.join(missing)} that Mana Pool knows.{advice}")
    stated = names.Traits(row.set, set_code, number, row.language, finish, row.condition)
    if note := names.doubtful_note(row.name, stated):
        return Keyed(problem=f"{note!r} may mark another printing than its set code and number do. {_GIVE_AN_ID}")
    return Keyed(card_key(*traits.values()))
