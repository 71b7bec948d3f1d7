"""cardsync's own columns, under the names that spreadsheets and collection apps give them."""

from cardsync.inventory.formats.format import Format
from cardsync.inventory.formats.product_kinds import mark_preorders

CARD_HEADERS = {
    "game": ("game", "product line", "jeu"),
    "name": ("name", "card name", "product name", "title", "card", "nom", "item name", "item"),
    "set": ("set", "set name", "expansion", "extension"),
    "edition": ("edition",),
    "set_code": ("set code",),
    "number": ("number", "collector number", "card number", "numéro"),
    "condition": ("condition", "état", "cond", "grade"),
    "finish": ("finish", "printing", "finition"),
    "language": ("language", "lang", "langue"),
    "foil": ("foil", "is foil"),
    "first_edition": ("first edition", "1st edition", "first ed", "1st ed", "is first ed", "is first edition"),
    "reverse_holo": ("reverse holo", "is reverse holo", "reverse holofoil", "reverse"),
    "playset": ("playset", "is playset"),
    "proxy": ("proxy", "is proxy"),
    "signed": ("signed", "is signed", "autographed"),
    "altered": ("altered", "alter", "is altered"),
    "misprint": ("misprint",),
    "rarity": ("rarity", "rareté"),
    "tcgplayer_sku": ("tcgplayer sku", "tcgplayer sku id"),
}
"""These are read in a file of any format, since shops add columns of their own to an export."""

HEADERS_OUTSIDE_IDS = {
    "name": ("card title", "english name", "product title"),
    "set": ("expansion name", "edition name", "set title", "extension name"),
    "set_code": ("expansion code", "edition code", "extension code", "set abbreviation", "set abbr", "set id", "exp"),
    "number": ("collector no", "collector num", "collectors number", "card no", "card num", "cn"),
    "finish": ("foiling", "foil type", "finish type"),
    "foil": ("foil/reverse", "foil/holo", "foil (y/n)", "foil (yes/no)", "foiled"),
    "condition": ("card condition",),
    "language": ("card language",),
}
"""More of the same, for a role that has none of the headers above.

A new header belongs here. These columns stay out of a built id, so that stores which already list such a file keep
their listings and holds.
"""

AMENDING_HEADERS = {
    "second_set": (*CARD_HEADERS["set"], *HEADERS_OUTSIDE_IDS["set"]),
    "artist_proof": ("artist proof",),
    "altered_art": ("altered art",),
    "promo": ("promo", "is promo"),
    "textless": ("textless",),
    "printing_note": ("printing note",),
}
"""Columns that are read only once a card's id has been built."""

MARKET_HEADERS = {"market_price": ("market price",), "low_price": ("low price",)}
"""These too are read in a file of any format."""

BIN_HEADERS = {"bin": ("bin", "bin location", "location", "storage location", "shelf", "box", "binder", "binder name")}
"""Where the shop keeps a card. It is only for the pick list, so it takes a column that nothing else reads."""

NATIVE = Format(
    name="native",
    signs=(),
    headers={
        "sku": ("sku", "ugs"),
        "price": ("price", "sell price", "selling price", "prix", "prix de vente"),
        "quantity": ("quantity", "qty", "count", "stock", "quantity on hand", "qty on hand", "quantité", "qté"),
        "reserved": ("reserved quantity", "quantity reserved", "reserved qty", "qty reserved"),
        "currency": ("currency", "devise"),
        "status": ("status",),
        "published": ("published",),
        "archived": ("archived",),
        "list_type": ("binder type", "list type"),
        "product_type": ("product type",),
        "tags": ("tags",),
    },
    adapt=mark_preorders,
)
