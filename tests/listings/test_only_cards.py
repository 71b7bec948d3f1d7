"""A web shop sells more than cards."""

import os

import pytest

from cardsync.listings.offer import likely_mistakes, load_rules, offered
from cardsync.settings.pricing import Pricing, Selection

# The SKU, title, type and option of each product.
PRODUCTS = [
    ("card", "Quiet Owl [Misty Harbour]", "MTG Single", "Near Mint"),
    ("hammer", "Slab Hammer [Misty Harbour]", "Ungraded", "Near Mint"),
    ("other game", "Tin Knight", "Singles", "Lightly Played"),
    ("box", "Misty Harbour Booster Box", "MTG Sealed", ""),
    ("cola", "Cola", "", ""),
    ("sleeves", "Matte Red", "Pokemon > Sleeves", ""),
    ("soon", "Dry Valley Booster Box (Pre-Order)", "MTG Sealed", ""),
    ("slab", "Quiet Owl PSA 10 [Misty Harbour]", "MTG Single", ""),
    ("slab by option", "Quiet Owl [Misty Harbour]", "MTG Single", "BGS 9.5"),
    ("slab by type", "Loud Crow [Misty Harbour]", "Graded Cards", "Near Mint"),
]
CARDS = {"card", "hammer", "other game", "box"}
FORMATS = {
    "shopify": (
        "Handle,Variant SKU,Title,Type,Option1 Value,Variant Price,Variant Inventory Qty",
        "{0},{0},{1},{2},{3},1,1",
    ),
    "square": ("Token,Item Name,Categories,Variation Name,Price,Current Quantity Main", "{0},{1},{2},{3},1,1"),
    "woocommerce": (
        "SKU,Name,Categories,Attribute 1 name,Attribute 1 value(s),Regular price,Stock,In stock?",
        "{0},{1},{2},Grade,{3},1,1,1",
    ),
}


def export(kind):
    header, row = FORMATS[kind]
    return "\n".join([header, *(row.format(*product) for product in PRODUCTS), ""])


def rules(**selection):
    currencies = {"source_currency": None, "marketplace_currency": "CAD"}
    return load_rules(Pricing(), Selection(**selection), origin="shop", connections=None, **currencies)


def skus(inventory, **selection):
    return set(offered(inventory.rows, rules(**selection), {})["sku"])


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("game", [None, "mtg"])
def test_only_cards_and_sealed_product_are_offered(read, kind, game):
    assert skus(read(export(kind), game=game)) == CARDS


@pytest.mark.parametrize(
    ("kind", "added"),
    {
        "preorder": {"soon"},
        "graded": {"slab", "slab by option", "slab by type"},
        "accessory": {"sleeves"},
        "unidentified": {"cola"},
    }.items(),
)
def test_each_kind_has_a_reason_that_names_the_way_to_list_it(read, kind, added):
    inventory = read(export("shopify"))
    [reason] = [each for each in likely_mistakes(inventory.rows, rules()) if f"`{kind}` to `selection.include`" in each]
    assert all(repr(sku) in reason for sku in added)
    assert skus(inventory, include=kind) == CARDS | added


def test_a_tag_marks_a_preorder(read):
    header = "Handle,Type,Tags,Variant Price,Variant Inventory Qty\n"
    assert skus(read(header + 'a,MTG Sealed,"new, preorder",1,1\nb,MTG Sealed,new,1,1\n')) == {"b"}


@pytest.mark.parametrize(
    "header",
    ["sku,name,price,quantity", "Item number,Title,Current price,Available quantity"],
    ids=["a shop's own sheet", "ebay"],
)
def test_a_name_marks_a_preorder_wherever_the_shop_writes_it(read, header):
    names = ["Dry Valley Box PRE-ORDER", "Presale: Tin", "Prerelease Pack", "Box (not preorder)", "Order of the Owl"]
    inventory = read("\n".join([header, *(f"{sku},{name},1,1" for sku, name in enumerate(names, 1)), ""]))
    assert skus(inventory) == {"3", "4", "5"}
    assert skus(inventory, include="preorder") == {"1", "2", "3", "4", "5"}


def test_a_tag_marks_a_preorder_in_a_shops_own_sheet(read):
    assert skus(read("sku,name,tags,price,quantity\nA,Box,preorder,1,1\nB,Box,new,1,1\n")) == {"B"}


def test_a_promo_that_tcgplayers_catalog_names_for_a_preorder_is_stock(read):
    header = "TCGplayer Id,Product Line,Product Name,Condition,Total Quantity,Add to Quantity,TCG Marketplace Price\n"
    assert skus(read(header + "7,Pokemon,Quiet Owl (Pre-Order Promo),Near Mint,1,0,1.00\n")) == {"7"}


def test_a_shops_own_sheet_needs_neither_a_game_nor_a_condition(read):
    assert skus(read("sku,name,price,quantity\nA,Opt,1,1\n")) == {"A"}


def test_another_source_can_say_that_a_product_is_a_card(join):
    assert skus(join(export("shopify"), "sku,game\ncola,Magic\n")) == CARDS | {"cola"}


def test_a_set_is_selected_by_its_name_or_its_code(read):
    inventory = read("sku,set,set code,price,quantity\nA,Ixalan,XLN,1,1\nB,Theros,THS,1,1\nC,Mirage,,1,1\n")
    assert skus(inventory, exclude_sets=["xln", "Theros"]) == {"C"}


def test_a_graded_card_that_is_included_goes_to_snapcaster_but_never_to_mana_pool(world):
    pool = world.account("pool", "manapool", selection={"include": "graded"})
    snap = world.second_marketplace("snap", beside=pool, selection={"include": "graded"})
    pool.vendor.add_product("ABC", "18", name="Quiet Owl")
    pool.export_path.write_text(
        "Handle,Title,Type,Tags,Option1 Value,Variant SKU,Variant Price,Variant Inventory Qty\n"
        "owl,Quiet Owl [Misty Harbour],MTG Single,slab,Near Mint,ABC-18-EN-NF-1,90,1\n"
    )
    os.utime(pool.export_path, (pool.clock.now().timestamp(),) * 2)
    pool.sync()
    snap.sync()
    assert snap.listed == {"ABC-18-EN-NF-1": 1}
    assert pool.vendor.on_sale() == {}
