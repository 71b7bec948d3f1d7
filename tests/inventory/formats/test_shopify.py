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
