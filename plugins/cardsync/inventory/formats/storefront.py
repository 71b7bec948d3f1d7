"""The card behind a web shop's product, which has no columns for it but only a title and options."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells
from cardsync.inventory.formats.product_kinds import product_kinds
from cardsync.inventory.formats.titles import Titles
from cardsync.tabular.text import Codes, Distinct, either, joined, spread

_COLOUR_OR_FLAVOUR = re.compile(r"colou?r|couleur|flavou?r|saveur|scent", re.IGNORECASE)


@dataclass(frozen=True)
class Variant:
    condition: str
    finish: str
    language: str
    note: str
    """The other options. They go into the name, or two variants would look the same to a buyer."""


def read_options(options: Iterable[tuple[str, str]]) -> Variant:
    """The variant with these options, such as `("Title", "Near Mint Foil")` or `("Foil", "Yes")`."""
    graded = vocabulary.Condition()
    language = ""
    finishes = []
    others = []
    for name, value in options:
        is_a_word = len(value) > 1 and value.isalpha()
        if name and is_a_word and (vocabulary.is_yes(value) or vocabulary.is_no(value)):
            value = name if vocabulary.is_yes(value) else ""
        # One letter is more likely a size than a grade, and two or three more likely anything than a language.
        may_be_a_grade = len(value) > 1 and not (value.lower() == "mint" and _COLOUR_OR_FLAVOUR.search(name))
        may_be_a_language = len(value) > 3 or "lang" in name.lower()
        as_a_grade = vocabulary.condition(value) if may_be_a_grade and not graded.grade else None
        spoken = vocabulary.language(value) if may_be_a_language and not language else None
        if as_a_grade and as_a_grade.grade:
            graded = as_a_grade
        elif finish := vocabulary.named_finish(value):
            finishes.append(finish)
        elif spoken:
            language = spoken
        elif value not in ("", "Default Title"):
            others.append(value)
            finishes.append("foil" if value.lower().endswith(" foil") and "non" not in value.lower() else "")
    finish = vocabulary.joint_finish(*finishes, graded.finish)
    return Variant(graded.grade, finish, language or graded.language, f" ({', '.join(others)})" if others else "")


def add_cards(cells: Cells, titles: Titles, variants: Sequence[Variant], codes: Codes) -> None:
    """Fills the card's cells from each row's title and from the variant that its code stands for."""
    cells["name"] = joined([titles["name"], spread([variant.note for variant in variants], codes)], "")
    for role in "set", "number", "set_code":
        if role in titles:
            cells[role] = either(cells[role], titles[role])
    for role in "condition", "language":
        cells.fill(role, Distinct.of([getattr(variant, role) for variant in variants], codes))
    cells.finishes.append(Distinct.of([variant.finish for variant in variants], codes))
    if "finish" in titles:
        cells.finishes.append(titles["finish"])


def complete_cards(cells: Cells, titles: Titles, variants: Sequence[Variant], codes: Codes) -> None:
    """Takes from the titles what nothing else has said, and marks the products that are no ordinary cards."""
    for role in "condition", "language":
        if role in titles:
            cells[role] = either(cells[role], titles[role])
    stated = [Distinct.of([vocabulary.product_kind(variant.note) for variant in variants], codes)]
    if "product_kind" in titles:
        stated.append(Distinct(titles["product_kind"]))
    cells["product_kind"] = product_kinds(cells, stated)


def game_in(*labels: str) -> str:
    """The first game that is named by a product's type, vendor or categories, such as `Singles > Pokémon`."""
    names = (name for label in labels for name in (label, *re.split("[,>]", label)))
    return next(filter(None, map(vocabulary.known_game, names)), "")
