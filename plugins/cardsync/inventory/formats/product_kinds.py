"""Which of a shop's products are not an ungraded card or a sealed product that can ship today."""

import re
from collections.abc import Sequence
from functools import reduce

import numpy as np

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells
from cardsync.tabular.text import Distinct, Flags, Text, blank, has_any, matches, repeated, spread

# These count only as a whole type, category or tag. In a title, `Slab` may be part of a card's name.
_SLABS = re.compile(r"(^|[,>] *)(slabs?|psa|bgs|cgc) *($|[,>])", re.IGNORECASE)
_ACCESSORIES = re.compile(
    r"\b(accessor\w*|accessoires?|supplies|sleeves?|play ?mats?|deck ?box(es)?|binders?|dice|plush\w*|figures?|apparel"
    r"|drinks?|snacks?|tickets?|events?(?! deck)|(?<!judge )gift ?cards?)\b",
    re.IGNORECASE,
)
_SINGLES = re.compile(r"\bsingles\b|\bsingle( cards?)? *($|[,>])", re.IGNORECASE)
# Every label that names a kind has one of these, and most have none.
_KIND_HINT = r"(?i)pr[eé][-_ ]?(order|sale|commande)|graded|slab|psa|bgs|cgc|sgc|beckett|(?-i:TAG|ACE)"


def product_kinds(cells: Cells, stated: Sequence[Distinct]) -> Text:
    """Each row's `product_kind`, or a blank. `stated` has the kinds that its title and its options state.

    It goes by what the product itself says. The inventory's `game` would make a card of every drink.
    """
    types = cells.distinct("product_type")
    labels = [types, cells.distinct("tags")]
    said = [*stated, *map(_kinds_in, labels)]

    def any_says(kind: str) -> Flags:
        return reduce(np.logical_or, (each.flags(lambda value: value == kind) for each in said))

    # The first that fits counts.
    kinds = {"preorder": any_says("preorder"), "graded": any_says("graded")}
    in_doubt = blank(cells["condition"]) & ~types.flags(_is_for_singles)
    if in_doubt.any():
        kinds["accessory"] = in_doubt & types.flags(_ACCESSORIES.search)
        kinds["unidentified"] = in_doubt & blank(cells["game"]) & blank(cells["tcgplayer_sku"])
    if not any(rows.any() for rows in kinds.values()):
        return repeated("", len(in_doubt))
    return spread(["", *kinds], np.select(list(kinds.values()), list(range(1, len(kinds) + 1))))


def mark_preorders(cells: Cells) -> None:
    """Gives that kind to the rows whose name, type or tags say so, in a file where the shop writes those itself."""
    is_preorder = np.zeros(len(cells.used), dtype=bool)
    for role in "name", "product_type", "tags":
        if role in cells:
            is_preorder |= _says_preorder(cells[role])
    if is_preorder.any():
        cells["product_kind"] = spread(["", "preorder"], is_preorder.astype(np.int64))


def _says_preorder(labels: Text) -> Flags:
    # A file may have a million names, so each test looks only at those that the quicker one before it has left.
    rows = has_any(labels, "", ["pr"])
    rows[rows] = matches(labels.filter(rows), vocabulary.PREORDER.pattern)
    if rows.any():
        rows[rows] = Distinct(labels.filter(rows)).flags(lambda label: vocabulary.product_kind(label) == "preorder")
    return rows


def _is_for_singles(product_type: str) -> bool:
    # Dice and sleeves are sold as singles too.
    return bool(_SINGLES.search(product_type)) and not _ACCESSORIES.search(product_type)


def _kinds_in(labels: Distinct) -> Distinct:
    hinted = matches(labels.dictionary, _KIND_HINT).tolist()
    kinds = [_kind_in_label(label) if hint else "" for label, hint in zip(labels.values, hinted, strict=True)]
    return Distinct.of(kinds, labels.codes)


def _kind_in_label(label: str) -> str:
    return vocabulary.product_kind(label) or ("graded" if _SLABS.search(label) else "")
