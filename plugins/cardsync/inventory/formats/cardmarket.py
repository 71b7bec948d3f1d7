"""Cardmarket's stock file, and its copies by browser extensions. Each article is a listing, with a price of its own."""

from cardsync.inventory import vocabulary
from cardsync.inventory.formats.format import Cells, Format
from cardsync.tabular.text import numeric_ids, without_point_zero

_NUMBERED_LANGUAGES = "en fr de es it zhs ja pt ru ko zht nl pl ces hu id th"


def _adapt(cells: Cells) -> None:
    cells["sku"] = numeric_ids(cells["sku"])
    cells["language"] = without_point_zero(cells["language"])


CARDMARKET = Format(
    name="cardmarket",
    signs=(("idArticle", "ArticleID"), ("idProduct", "English Name", "Exp. Name", "Exp.", "Amount", "onSale")),
    headers={
        "sku": ("idArticle", "ArticleID"),
        "name": ("English Name", "Local Name"),
        "set": ("Exp. Name", "Exp."),
        "price": ("Price",),
        "quantity": ("Amount",),
        "currency": ("Currency Code",),
        "published": ("onSale",),
    },
    currency="EUR",
    # Cardmarket's LP is two steps below its Excellent, which is what the marketplace calls lightly played.
    grades={**vocabulary.GRADES, "lp": "hp", "lightlyplayed": "hp"},
    languages={**vocabulary.LANGUAGES, **{str(n): code for n, code in enumerate(_NUMBERED_LANGUAGES.split(), 1)}},
    adapt=_adapt,
)
