"""Which rows of the stock a setting names: by a card's traits, by a rule's `when`, or by SKU."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.errors import CardsyncError
from cardsync.inventory import vocabulary
from cardsync.listings.base_prices import OWN_PRICE, Base
from cardsync.settings.pricing import When
from cardsync.tabular.table import key
from cardsync.tabular.text import Distinct, Flags, Numbers, Text, flags, from_frame, joined, text, without_point_zero

# TCGplayer writes Magic's rarities as letters.
_RARITIES = vocabulary.spellings(common="c", uncommon="u", rare="r", mythic="m, mythic rare")
_USUAL_NAME: dict[str, Callable[[str], str]] = {
    "game": vocabulary.game,
    "finish": vocabulary.finish,
    "rarity": lambda name: _RARITIES.get(key(name), name),
}
_NEVER_TYPED = "\0"
# Each rule gets one bit of a signed 64-bit number, and one more bit stands for none of them.
_RULES_AT_ONCE = 62


def spelling(column: str, name: str) -> str:
    """What is compared of a name, so that `Pokémon TCG` is `pokemon`. A name that is all symbols stays as it is."""
    usual = _USUAL_NAME[column](name) if column in _USUAL_NAME else name
    return key(usual) or name.strip()


def in_band(cents: Numbers, lowest: Decimal | None, highest: Decimal | None) -> Flags:
    above = cents >= int((lowest or 0) * 100)
    return above if highest is None else above & (cents <= int(highest * 100))


class Trait:
    """One text column of the stock, with each distinct name spelt once."""

    def __init__(self, column: str, cells: Text) -> None:
        self.column = column
        self._cells = Distinct(cells.fill_null(""))
        self.codes = self._cells.codes
        lists = (cell.split("," if column == "tags" else _NEVER_TYPED) for cell in self._cells.values)
        spell = cache(partial(spelling, column))
        self._codes_of: dict[str, list[int]] = {}
        self.written: dict[str, str] = {}
        """Each name as the stock has it, by its spelling."""
        for code, names in enumerate(lists):
            for name in filter(None, map(str.strip, names)):
                spelt = spell(name)
                self._codes_of.setdefault(spelt, []).append(code)
                self.written.setdefault(spelt, name)

    def codes_among(self, names: Iterable[str]) -> Flags:
        """For each distinct cell, whether it has one of the names."""
        found = np.zeros(len(self._cells.values), dtype=bool)
        for name in names:
            found[self._codes_of.get(spelling(self.column, name), [])] = True
        return found

    def among(self, names: Iterable[str]) -> Flags:
        """For each row, whether it has one of the names."""
        return self.codes_among(names)[self.codes]


class Cards:
    """The stock, with each column prepared at most once however many settings ask about it."""

    def __init__(self, stock: pd.DataFrame, base: Base = OWN_PRICE) -> None:
        self.stock = stock
        self.base = base
        self._traits: dict[str, Trait] = {}

    def __len__(self) -> int:
        return len(self.stock)

    @cached_property
    def skus(self) -> Text:
        return from_frame(self.stock["sku"])

    @cached_property
    def cents(self) -> Numbers:
        """The prices before exchange and markup, by which a rule's `when` goes."""
        if self.base.is_always_own:
            return self.stock["price_cents"].to_numpy()
        return self.base.of(self.stock).cents

    @cached_property
    def units(self) -> Numbers:
        return self.stock["quantity"].to_numpy()

    @cached_property
    def distinct_cents(self) -> tuple[Numbers, Numbers]:
        """Each row's place among the distinct prices, and those prices."""
        return pd.factorize(self.cents)

    def trait(self, column: str, setting: str) -> Trait:
        """Raises if the source lacks the column, since the setting would silently match nothing."""
        if column not in self.stock:
            raise CardsyncError(
                f"`{setting}` goes by the column `{column}`, which the inventory doesn't have. No price was sent. "
                "Export the inventory with that column, or change the setting."
            )
        if column not in self._traits:
            self._traits[column] = Trait(column, self._cells(column))
        return self._traits[column]

    def _cells(self, column: str) -> Text:
        cells = from_frame(self.stock[column])
        if column != "set" or "set_code" not in self.stock:
            return cells
        # A setting may name a set by its name or by its code.
        codes = from_frame(self.stock["set_code"])
        return joined([cells.fill_null(""), codes.fill_null("")], _NEVER_TYPED)

    def first_match(self, whens: Sequence[When], setting: str) -> Numbers:
        """For each row, the place of the first `when` that it meets, or `len(whens)` if it meets none."""
        some = whens[:_RULES_AT_ONCE]
        rest = whens[_RULES_AT_ONCE:]
        # The rows are passed over once for each column, and not once for each rule.
        met = np.full(len(self), -1)
        for column in {column for when in some for column in when.names}:
            trait = self.trait(column, setting)
            tests = [trait.codes_among(when.names[column]) if column in when.names else None for when in some]
            met &= _as_bits(tests)[trait.codes]
        if any(when.min_price is not None or when.max_price is not None for when in some):
            codes, cents = self.distinct_cents
            met &= _as_bits([in_band(cents, when.min_price, when.max_price) for when in some])[codes]
        met &= -met
        first: Numbers = np.frexp(met)[1].astype(np.int64) - 1
        return np.where(first < len(some), first, len(some) + self.first_match(rest, setting)) if rest else first


def _as_bits(tests: Sequence[Flags | None]) -> Numbers:
    """For each value, a number with every bit set but those of the tests that it fails."""
    failed = [(~passes).astype(np.int64) << bit for bit, passes in enumerate(tests) if passes is not None]
    bits: Numbers = ~np.bitwise_or.reduce(failed)
    return bits


@dataclass(frozen=True, eq=False)
class SkuList:
    """SKUs that a person listed, who may have typed them in another case or saved them from a spreadsheet."""

    skus: pa.Array
    _loose: pa.Array

    @classmethod
    def of(cls, skus: Sequence[str], doubtful: Sequence[str] = ()) -> "SkuList":
        """The `doubtful` ones may or may not be meant as part of the list."""
        every = pc.utf8_lower(text([*skus, *doubtful]))
        loose = pa.chunked_array([*every.chunks, *without_point_zero(every).chunks], every.type)
        return cls(text(skus).combine_chunks(), loose.unique())

    def __bool__(self) -> bool:
        return len(self._loose) > 0

    def may_mean(self, skus: Text) -> Flags:
        """Whether each SKU is on the list, give or take its case and the leading zeros that a spreadsheet drops."""
        found = flags(pc.is_in(pc.utf8_lower(skus), self._loose))
        padded = flags(pc.and_(pc.starts_with(skus, "0"), pc.ascii_is_decimal(skus)))
        if padded.any():
            found[padded] |= flags(pc.is_in(pc.ascii_ltrim(skus.filter(padded), "0"), self._loose))
        return found

    def missing_from(self, skus: Text) -> pa.Array:
        """Those on the list that can mean none of these SKUs."""
        meant = pc.utf8_lower(skus.filter(self.may_mean(skus))).combine_chunks()
        forms = pa.concat_arrays([meant, pc.ascii_ltrim(meant.filter(pc.ascii_is_decimal(meant)), "0")])
        typed = pc.utf8_lower(pa.chunked_array([self.skus]))
        found = flags(pc.is_in(typed, forms)) | flags(pc.is_in(without_point_zero(typed), forms))
        return self.skus.filter(~found)
