"""What a web shop's labels, options and SKUs say of a product."""

import pytest


@pytest.fixture
def product(read, table):
    """Reads one Shopify product, and returns its cell in this column."""

    def product(column, title="Opt [Ixalan]", kind="MTG Single", tags="", option="Title,Near Mint", sku="A", vendor=""):
        header = "Handle,Title,Type,Tags,Vendor,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Price"
        [(cell,)] = table(read(f'{header}\nopt,{title},{kind},"{tags}",{vendor},{option},{sku},1,1\n').rows, column)
        return cell

    return product


@pytest.mark.parametrize(
    ("cells", "finish"),
    [
        ({"sku": "MTG-XLN-065-F-QWERTY1234-1"}, "foil"),
        ({"sku": "MTG-XLN-065-FQWERTY123-1"}, "nonfoil"),
        ({"kind": "MTG Foil Single"}, "foil"),
        ({"tags": "Blue, Foil"}, None),
        ({"tags": "Foil, Normal"}, "nonfoil"),
        ({"tags": "Foil", "option": "Title,Near Mint Foil"}, "foil"),
        ({"tags": "Foil", "sku": "XLN-65-EN-NF-1"}, "nonfoil"),
        ({"title": "Opt [Foil] [Ixalan]", "option": "Printing,Normal"}, None),
    ],
)
def test_a_card_is_not_taken_for_nonfoil_if_anything_says_foil(product, cells, finish):
    assert product("finish", **cells) == finish


def test_a_number_in_the_list_keeps_the_other_sets_code(product):
    assert product("number", sku="PLST-XLN-65-EN-NF-1") == "XLN-65"


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ({"kind": "Event Ticket", "vendor": "Magic", "option": ","}, "accessory"),
        ({"kind": "Gift Card", "vendor": "Magic", "option": ","}, "accessory"),
        ({"kind": "Event Decks", "vendor": "Magic", "option": ","}, None),
        ({"kind": "Sleeves", "option": "Color,Mint"}, "accessory"),
        ({"kind": "Gum", "option": "Flavor,Mint"}, "unidentified"),
        ({"kind": "Singles", "option": ","}, None),
        ({"kind": "Single Cards", "option": ","}, None),
        ({"tags": "Not Graded, no-preorder, preorder:false"}, None),
        ({"tags": "Not Graded, Pre-Order"}, "preorder"),
    ],
)
def test_only_what_is_no_ordinary_card_has_a_kind(product, cells, kind):
    assert product("product_kind", **cells) == kind
