import pytest

from cardsync.errors import CardsyncError

HEADER = (
    "Handle,Title,Body (HTML),Type,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price,Image Src,Status\n"
)
FIRST = (
    'opt,Opt (Promo) [Ixalan],"<p>Scry 1.\nDraw a card.</p>",MTG Single,Near Mint,XLN-65-EN-NF-1,2,1.00,a.jpg,active\n'
)
SECOND = "opt,,,,Lightly Played Foil,'XLN-65-JP-FO-2,1,3.00,,\n"
IMAGE = "opt,,,,,,,,b.jpg,\n"


def test_binderpos_variants_take_their_card_from_the_product_in_any_order(read, table):
    for rows in FIRST + SECOND + IMAGE, IMAGE + SECOND + FIRST:
        inventory = read(HEADER + rows)
        assert (inventory.format, inventory.currency, len(inventory.rejected)) == ("shopify", None, 0)
        assert sorted(table(inventory.rows)) == [
            ("XLN-65-EN-NF-1", "mtg", "Opt (Promo)", "Ixalan", "65", "nm", "nonfoil", "en", 100, 2),
            ("XLN-65-JP-FO-2", "mtg", "Opt (Promo)", "Ixalan", "65", "lp", "foil", "ja", 300, 1),
        ]


def test_no_variant_of_a_draft_is_in_stock(read):
    assert read(HEADER + FIRST.replace("active", "draft") + SECOND).rows["quantity"].tolist() == [0, 0]


def test_a_draft_copy_does_not_spoil_the_sku_that_it_shares(read, table):
    copy = "opt-copy,Copy of Opt,,,Near Mint,XLN-65-EN-NF-1,9,5.00,,draft\n"
    assert table(read(HEADER + copy + FIRST).rows, "price_cents", "quantity") == [(100, 2)]


def test_a_variant_without_a_sku_is_known_by_its_handle_and_options(read, table):
    rows = read(
        HEADER + "mat,Playmat,,,Red,,1,20,,active\nmat,,,,Blue,,1,20,,\nbox,Box,,,Default Title,,1,5,,active\n"
    ).rows
    assert table(rows, "sku", "name") == [
        ("mat:Red", "Playmat (Red)"),
        ("mat:Blue", "Playmat (Blue)"),
        ("box:Default Title", "Box"),
    ]


def test_the_newer_headers_are_recognised(read, table):
    content = (
        "Title,URL handle,Status,SKU,Option1 value,Price,Inventory quantity\nOpt [Ixalan],opt,Active,A,Damaged,1,2\n"
    )
    assert table(read(content).rows, "sku", "set", "condition", "quantity") == [("A", "Ixalan", "dmg", 2)]


def test_a_header_alone_is_an_empty_inventory(read):
    assert read(HEADER).rows.empty


@pytest.mark.parametrize(
    ("title", "option", "sku", "expected"),
    [
        ("Elf [Base]", "Title,Near Mint", "AAA-1-EN-FO-1", ("Elf", "Base", "1", "foil")),
        ("Elf 6/9 (Base) - Foil", "Title,NM", "A", ("Elf 6/9 (Base) - Foil", None, None, "foil")),
        ("Elf [155] [Base] [Foil]", "Title,NM", "A", ("Elf", "Base", "155", "foil")),
        ("Elf [Base]", "Finish,Foil Normal", "A", ("Elf", "Base", None, "foil")),
        ("Elf [Base]", "Foil,Yes", "A", ("Elf", "Base", None, "foil")),
        ("Elf [Base]", "Printing,Reverse Holofoil", "A", ("Elf", "Base", None, "reverse holofoil")),
        (
            "Elf [Base] (1st Edition)",
            "Title,NM Holofoil",
            "A",
            ("Elf (1st Edition)", "Base", None, "1st edition holofoil"),
        ),
        ("Foil [Foil Promos]", "Title,NM", "A", ("Foil", "Foil Promos", None, "nonfoil")),
        ("Elf [Unlimited Edition]", "Title,NM", "A", ("Elf", "Unlimited Edition", None, "nonfoil")),
        ("Sam #12 [Rookie] 2019 Brand", "Title,NM", "A", ("Sam #12 [Rookie] 2019 Brand", None, None, "nonfoil")),
        ("Shirt", "Size,M", "A", ("Shirt (M)", None, None, None)),
    ],
)
def test_the_printing_is_read_from_the_title_the_options_and_the_sku(read, table, title, option, sku, expected):
    header = "Handle,Title,Option1 Name,Option1 Value,Variant SKU,Variant Inventory Qty,Variant Price\n"
    assert table(read(f"{header}h,{title},{option},{sku},1,1\n").rows, "name", "set", "number", "finish") == [expected]


SELLING = (
    "Handle,Variant Inventory Qty,Variant Price,Status,Published,Variant Inventory Tracker,Variant Requires Shipping\n"
)


@pytest.mark.parametrize(
    ("cells", "quantity"),
    {"true,shopify,true": 3, "false,shopify,true": 0, "true,,true": 0, "true,shopify,false": 0}.items(),
)
def test_an_unpublished_untracked_or_unshippable_variant_has_no_stock(read, cells, quantity):
    assert read(f"{SELLING}h,3,1,active,{cells}\n").rows["quantity"].tolist() == [quantity]


def test_a_shop_that_publishes_no_cards_can_leave_that_column_unread(read):
    assert read(f"{SELLING}h,3,1,active,false,shopify,true\n", columns={"published": None}).rows["quantity"][0] == 3


def test_every_variant_has_its_products_type_and_tags(read, table):
    header = "Handle,Type,Tags,Option1 Value,Variant Inventory Qty,Variant Price\n"
    rows = read(header + 'h,Single,"rare, case",NM,1,1\nh,,,LP,1,1\n').rows
    assert table(rows, "product_type", "tags") == [("Single", "rare, case")] * 2


PRODUCTS = (
    "Handle,Title,Type,Option1 Value,Variant SKU,Variant Price,Status\n"
    "opt,Opt [Ixalan],MTG Single,Near Mint,,2.00,active\nopt,,,Damaged,D,1.00,\ncopy,Copy,,Damaged,D,9.00,draft\n"
)
LEVELS = (
    "Handle,Title,Option1 Value,SKU,HS Code,COO,Location,Available (not editable),On hand (current)\n"
    "opt,Opt [Ixalan],Near Mint,,,,Main,2,2\nopt,Opt [Ixalan],Near Mint,,,,Mall,3,4\n"
    "opt,Opt [Ixalan],Damaged,D,,,Main,0,0\nopt,Opt [Ixalan],Damaged,D,,,Mall,not stocked,not stocked\n"
    "copy,Copy,Damaged,D,,,Main,7,7\n"
)
AVAILABLE_ONLY = (
    "Handle,Title,Option1 Value,SKU,HS Code,COO,Main,Mall\n"
    "opt,Opt [Ixalan],Near Mint,,,,2,3\nopt,Opt [Ixalan],Damaged,D,,,0,not stocked\ncopy,Copy,Damaged,D,,,7,0\n"
)


@pytest.mark.parametrize("exports", [(PRODUCTS, LEVELS), (LEVELS, PRODUCTS), (PRODUCTS, AVAILABLE_ONLY)])
@pytest.mark.parametrize(("locations", "quantity"), [([], 5), (["Main"], 2)])
def test_the_two_exports_join_on_handle_and_options(join, table, exports, locations, quantity):
    inventory = join(*exports, locations=locations)
    assert sorted(table(inventory.rows, "sku", "game", "name", "price_cents", "quantity", "sold_out")) == [
        ("D", "mtg", "Opt", 100, 0, True),
        ("opt:Near Mint", "mtg", "Opt", 200, quantity, False),
    ]
    assert inventory.rejected.empty


@pytest.mark.parametrize("total", ["5", ""])
def test_the_product_exports_own_total_is_not_added_to_the_locations(join, table, total):
    products = f"Handle,Option1 Value,Variant Price,Variant Inventory Qty\nopt,Near Mint,2,{total}\n"
    inventory = join(products, LEVELS, locations=["Mall"])
    assert ("opt:Near Mint", 3) in table(inventory.rows, "sku", "quantity")
    assert [export.origin for export in inventory.exports] == ["b.csv"]


@pytest.mark.parametrize(("content", "other"), [(PRODUCTS, "inventory export"), (LEVELS, "product export")])
def test_either_export_alone_is_refused_with_the_name_of_the_other(read, content, other):
    with pytest.raises(CardsyncError, match=f"Shopify's {other} .*: list both files under `sources`"):
        read(content)


@pytest.mark.parametrize(("sku", "number"), [("ABC-20-EN-NF-1", "20"), ("ABC-20//20-EN-NF-1", "20")])
def test_a_sku_gives_the_sets_code_beside_the_titles_name_for_it(read, table, sku, number):
    rows = read(f"{HEADER}moth,Day Moth // Night Moth [Misty Harbour],,MTG Single,Near Mint,{sku},1,1,,\n").rows
    assert table(rows, "set", "set_code", "number", "language") == [("Misty Harbour", "ABC", number, "en")]
