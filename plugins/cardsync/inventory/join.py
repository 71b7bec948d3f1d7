"""Several sources as one: quantities add up, and a card and its price come from the first source that has them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cardsync.errors import CardsyncError
from cardsync.inventory import vocabulary
from cardsync.inventory.columns import source_bit
from cardsync.inventory.formats.shopify import SHOPIFY, SHOPIFY_INVENTORY
from cardsync.inventory.groups import any_in_group, first_rows
from cardsync.inventory.merge import repeat_fault
from cardsync.inventory.parse import Parsed
from cardsync.inventory.rows import Count, Fault, Rows, stacked
from cardsync.tabular.text import (
    TEXT,
    Codes,
    Distinct,
    Flags,
    Numbers,
    Text,
    blank,
    blank_rows,
    either,
    flags,
    only_in,
    repeated,
    spread,
)


@dataclass(frozen=True)
class Joined:
    rows: Rows
    origins: Text
    """The source of each row."""
    currency: str | None
    counted: list[str]
    """The sources that supply quantities."""

    def counted_by(self, skus: Text) -> Numbers:
        """For each SKU, the bits of the sources that count it."""
        bits = np.zeros(len(skus), np.int64)
        for place, origin in enumerate(self.counted):
            its_rows = self.rows.used & flags(pc.equal(self.origins, pa.scalar(origin, TEXT)))
            its_skus = self.rows.texts["sku"].filter(its_rows).combine_chunks()
            bits[flags(pc.is_in(skus, its_skus))] |= source_bit(place)
        return bits


def join(sources: Mapping[str, Parsed], usual_game: str | None) -> Joined:
    """The rows of all `sources`, in which those of one SKU have one card and price. `sources` are by origin."""
    for origin, source in sources.items():
        _require_whole(origin, source)
    linked = _with_shopify_levels(sources)
    parts = list(linked.values())
    if not any(part.has_quantities for part in parts):
        raise CardsyncError(f"None of {', '.join(sources)} has quantities. Add the export that counts the stock.")
    if not any(part.has_prices for part in parts):
        raise CardsyncError(f"None of {', '.join(sources)} has prices. Add a price list, or map a `price` column.")

    rows = stacked([part.rows for part in parts])
    owners = np.repeat(np.arange(len(parts)), [len(part.rows.lines) for part in parts])
    groups = Distinct(rows.texts["sku"]).codes
    named = ~blank(rows.texts["sku"])
    # A source that only describes cards can still say that one is not on sale.
    withheld = np.zeros_like(named)
    for place, (part, original) in enumerate(zip(parts, sources.values(), strict=True)):
        if not part.has_quantities and part is original:
            own = (owners == place) & rows.used & named
            withheld |= any_in_group(groups, own) & ~any_in_group(groups, own & rows.on_sale)
    rows = _withheld(rows, withheld)
    # A price list may hold a whole catalogue, but only what some source counts is in the inventory.
    used = rows.used & (~named | any_in_group(groups, rows.used & (rows.counts != Count.NOT_GIVEN)))
    rows, priced_by = _completed(replace(rows, used=used, groups=groups), groups, owners, rows.on_sale & named & used)

    rows = _identified(rows)
    game = repeated(vocabulary.game(usual_game or ""), len(owners))
    rows = replace(rows, texts={**rows.texts, "game": either(rows.texts["game"], game)})
    origins = list(sources)
    pricing = [origins[place] for place in priced_by]
    if not pricing:
        pricing = [next(name for name in origins if sources[name].has_prices)]
    currency = _one_currency({origin: sources[origin].currency for origin in pricing})
    in_that_currency = [place for place, part in enumerate(parts) if part.currency == currency]
    market_columns = {name for place in in_that_currency for name in parts[place].rows.market_prices}
    rows = _with_first_market_prices(rows, market_columns, groups, np.isin(owners, in_that_currency) & named)
    return Joined(rows, spread(origins, owners), currency, [name for name in origins if linked[name].has_quantities])


def _with_first_market_prices(rows: Rows, columns: set[str], groups: Codes, eligible: Flags) -> Rows:
    """The rows, each with the first market prices that an eligible row of its SKU has."""
    market_prices = {}
    for name in sorted(columns):
        cents = rows.market_prices[name]
        first = first_rows(groups, eligible & (cents > 0))
        market_prices[name] = np.where(first >= 0, cents[first], 0)
    return replace(rows, market_prices=market_prices)


def _identified(rows: Rows) -> Rows:
    """The rows, of which none is `unidentified` if another source has given its game, condition or TCGplayer SKU."""
    if "product_kind" not in rows.texts:
        return rows
    telling = [rows.texts[name] for name in ("game", "condition", "tcgplayer_sku") if name in rows.texts]
    kinds = Distinct(rows.texts["product_kind"])
    is_a_card = kinds.flags(lambda kind: kind == "unidentified") & ~blank_rows(telling)
    return replace(rows, texts={**rows.texts, "product_kind": only_in(~is_a_card, kinds.column)})


def _require_whole(origin: str, source: Parsed) -> None:
    """Refuses a cut or empty source, which beside the others would pass for less stock or other prices."""
    if source.cut_short:
        raise CardsyncError(f"{origin} can't be used: it ends in the middle of a row. Export it again.")
    if not (source.rows.used & ~blank(source.rows.texts["sku"])).any():
        raise CardsyncError(
            f"{origin} can't be used: it has no row with a SKU. Export it again, or take it out of `sources`."
        )


def _with_shopify_levels(sources: Mapping[str, Parsed]) -> dict[str, Parsed]:
    """Gives each row of Shopify's inventory export the SKU and status of its variant in the product export."""
    linked = dict(sources)
    levels = {name: s for name, s in sources.items() if s.format == SHOPIFY_INVENTORY.name and s.has_quantities}
    products = {name: s for name, s in sources.items() if s.format == SHOPIFY.name and s.variants is not None}
    # A product export with quantities of its own, beside one without, is from another shop.
    products = {name: source for name, source in products.items() if not source.has_quantities} or products
    if not levels or not products:
        return linked
    catalogue = stacked([source.rows for source in products.values()])
    ids = pa.chunked_array([chunk for source in products.values() for chunk in _variants(source).chunks], TEXT)
    for name, source in levels.items():
        known = pc.index_in(_variants(source), ids.combine_chunks(), skip_nulls=True)
        skus = pc.coalesce(catalogue.texts["sku"].take(known), source.rows.texts["sku"])
        places = known.fill_null(-1).to_numpy()
        rows = _withheld(source.rows, (places >= 0) & ~catalogue.on_sale[places])
        # The product export describes the same cards, and knows which of two that share a SKU is a draft.
        faults = [fault for fault in rows.faults if fault.about in ("row", "quantity", "price", "no price")]
        texts = {column: only_in(places < 0, cells) for column, cells in rows.texts.items() if column != "sku"}
        linked[name] = replace(source, rows=replace(rows, texts={"sku": skus, **texts}, faults=faults))
    for name, source in products.items():
        # The product export's totals would count the inventory export's stock twice.
        rows = source.rows
        faults = [fault for fault in rows.faults if fault.about != "quantity"]
        faults = [fault if fault.about == "row" else replace(fault, rejects=fault.rejects & False) for fault in faults]
        rows = replace(rows, units=rows.units * 0, counts=np.full_like(rows.counts, Count.NOT_GIVEN), faults=faults)
        linked[name] = replace(source, rows=rows, has_quantities=False)
    return linked


def _variants(source: Parsed) -> Text:
    """Each row's handle and options, or null. The rows that didn't fit the header come last, and have none."""
    ids = repeated("", 0) if source.variants is None else source.variants
    ids = pa.chunked_array([*ids.chunks, *repeated("", len(source.rows.lines) - len(ids)).chunks], TEXT)
    return pc.if_else(source.rows.used & ~blank(ids), ids, pa.scalar(None, TEXT))


def _withheld(rows: Rows, withheld: Flags) -> Rows:
    faults = [fault if fault.about == "row" else fault.only(~withheld[fault.rows]) for fault in rows.faults]
    counts = np.where(withheld & (rows.counts != Count.NOT_GIVEN), np.int8(Count.OTHER), rows.counts)
    return replace(rows, units=rows.units * ~withheld, on_sale=rows.on_sale & ~withheld, counts=counts, faults=faults)


def _completed(rows: Rows, groups: Codes, owners: Numbers, eligible: Flags) -> tuple[Rows, list[int]]:
    """The rows, each with its SKU's first card and price; and the sources that price something in stock."""
    stocked = any_in_group(groups, rows.units > 0)
    own = np.arange(len(groups))

    def first_stating(about: str, stated: Flags) -> Numbers:
        """For each row, the first row of its SKU that has a value. An unreadable one counts, and isn't passed over."""
        for fault in rows.faults:
            if fault.about == about:
                stated[fault.rows] = True
        return first_rows(groups, stated & eligible)

    first = {name: first_stating(name, ~blank(cells)) for name, cells in rows.texts.items() if name != "sku"}
    first["price"] = first_stating("price", rows.cents > 0)
    taken = {name: np.where(places < 0, own, places) for name, places in first.items()}

    faults: list[Fault] = []
    for fault in rows.faults:
        if fault.about == "no price":
            fault = fault.only(first["price"][fault.rows] < 0)
        elif fault.about in first:
            giver = first[fault.about][fault.rows]
            gives = (giver >= 0) & (owners[giver] == owners[fault.rows])
            fault = replace(fault, rejects=fault.rejects | (gives & stocked[fault.rows]))
            fault = fault.only(gives) if fault.about == "price" else fault
        faults.append(fault)
    # Two tills spell a name or a set differently, but a grade, a language or a foil is the same in both.
    for name in "condition", "language", "finish":
        cells = Distinct(rows.texts[name])
        kinds = cells.flags(lambda finish: finish == "nonfoil") if name == "finish" else cells.codes
        differs = (rows.units > 0) & ~cells.blank & (kinds != kinds[taken[name]])
        faults.append(repeat_fault(rows, name, differs, differs))

    texts = {name: cells if name == "sku" else cells.take(taken[name]) for name, cells in rows.texts.items()}
    priced_by = np.unique(owners[first["price"][stocked & (first["price"] >= 0)]])
    return replace(rows, texts=texts, cents=rows.cents[taken["price"]], faults=faults), priced_by.tolist()


def _one_currency(currencies: Mapping[str, str | None]) -> str | None:
    if len(set(currencies.values())) > 1:
        stated = ", ".join(f"{origin} in {code or 'one that it does not state'}" for origin, code in currencies.items())
        raise CardsyncError(
            f"The sources' prices may be in different currencies: {stated}. Set `currency` for a source that states "
            "none, or put a source that has every price first."
        )
    return next(iter(currencies.values()))
