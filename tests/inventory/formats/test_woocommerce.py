import pytest

HEADER = (
    "ID,Type,SKU,Name,Published,In stock?,Stock,Regular price,Categories,Parent,Attribute 1 name,Attribute 1 value(s)\n"
)
PRODUCT = '1,variable,,Opt [Ixalan],1,1,,,Singles > Magic,,Condition,"Near Mint, Damaged"\n'
VARIATION = "2,variation,,Opt [Ixalan] - Damaged,1,1,3,2.00,,id:1,Condition,Damaged\n"


def test_a_variation_takes_its_card_from_its_product_which_is_not_listed(read, table):
    inventory = read(HEADER + VARIATION + PRODUCT)
    assert (inventory.format, len(inventory.rejected)) == ("woocommerce", 0)
    assert table(inventory.rows) == [("id:2", "mtg", "Opt", "Ixalan", None, "dmg", None, None, 200, 3)]


@pytest.mark.parametrize(
    "rows",
    [
        "3,simple,A,Opt,'-1,1,4,1,,,,\n",
        "3,simple,A,Opt,0,1,4,1,,,,\n",
        "3,simple,A,Opt,1,0,4,1,,,,\n",
        "3,simple,A,Opt,1,1,,1,,,,\n",
        '3,"simple, virtual",A,Ticket,1,1,4,1,,,,\n',
        PRODUCT.replace("],1,", "],0,") + VARIATION,
        PRODUCT + VARIATION.replace(",3,", ",parent,"),
    ],
    ids=["draft", "private", "marked out of stock", "uncounted", "virtual", "private product", "shared count"],
)
def test_what_the_shop_does_not_sell_has_no_stock(read, table, rows):
    found = read(HEADER + rows + "9,simple,Z,Elf,1,0,0,1,,,,\n").rows
    assert table(found, "quantity", "sold_out") == [(0, False), (0, True)]


def test_a_simple_products_attribute_counts_only_if_it_tells_printings_apart(read, table):
    rows = read(HEADER + "1,simple,A,Opt,1,1,1,1,,,Rarity,SP\n2,simple,B,Opt,1,1,1,1,,,Foil,Yes\n").rows
    assert table(rows, "name", "condition", "finish") == [("Opt", None, None), ("Opt", None, "foil")]


@pytest.fixture
def on_sale(read):
    header = "SKU,In stock?,Stock,Sale price,Regular price,Date sale price starts,Date sale price ends\n"
    return lambda dates: read(f"{header}A,1,1,3.00,4.00,{dates}\n", "products-2020-03-10-1300.csv")


@pytest.mark.parametrize(
    ("dates", "cents"),
    {
        ",": 300,
        "2020-03-01 0:00:00,2020-03-10 23:59:59": 300,
        "2020-03-11 0:00:00,": 400,
        ",2020-03-09 23:59:59": 400,
        "1/2/2020,25.03.2020": 300,
        ",43899": 400,
    }.items(),
)
def test_a_sale_price_counts_while_the_sale_is_on(on_sale, dates, cents):
    assert on_sale(dates).rows["price_cents"].tolist() == [cents]


@pytest.mark.parametrize("end", ["3/4/2020", "soon", "-1"])
def test_a_sale_that_may_or_may_not_be_over_is_rejected(on_sale, table, end):
    assert table(on_sale(f",{end}").rejected, "value", "quantity") == [(end, 1)]


def test_a_row_of_totals_with_its_label_under_id_is_not_a_product(read, table):
    inventory = read(HEADER + "3,simple,A,Opt,1,1,4,1,,,,\nTotal,,,,1,1,4,1,,,,\n")
    assert inventory.rows["sku"].tolist() == ["A"]
    assert table(inventory.rejected, "line", "reason") == [(3, "it is a row of totals")]


def test_rows_above_the_first_use_of_a_meta_column_lack_its_cell(read, table):
    content = (
        "ID,SKU,Description,In stock?,Stock,Regular price,Meta: shelf,Meta: note\n"
        '1,A,"First line.\nSecond line.",1,2,3.00\n2,B,,1,4,0.50,B2,new\n3,C,,1,1,1.00,B3,\n4,D,,1,1,1.00,,\n'
    )
    assert table(read(content).rows, "sku", "quantity") == [("A", 2), ("B", 4), ("C", 1), ("D", 1)]


THREE_ATTRIBUTES = "ID,Type,SKU,Name,In stock?,Stock,Regular price,Parent," + ",".join(
    f"Attribute {n} name,Attribute {n} value(s)" for n in (1, 2, 3)
)


@pytest.mark.parametrize(("languages", "language"), [("Japanese", "ja"), ('"English, Japanese"', None)])
def test_a_variation_has_the_attributes_that_only_its_product_states(read, table, languages, language):
    product = f'1,variable,P,Opt [Ixalan],1,,,,Language,{languages},Finish,Foil,Condition,"Near Mint, Damaged"'
    rows = read(f"{THREE_ATTRIBUTES}\n{product}\n2,variation,A,Opt,1,3,2.00,P,Condition,Damaged,,,,\n").rows
    assert table(rows, "name", "condition", "finish", "language") == [("Opt", "dmg", "foil", language)]


def test_names_and_tags_are_plain_text(read, table):
    content = "SKU,Name,In stock?,Stock,Regular price,Tags\n"
    content += 'A,Minsc &amp; Boo&#8217;s R&D&notes [Sword &amp; Shield],1,1,1,"case\\, top shelf, new"\n'
    assert table(read(content).rows, "name", "set", "tags") == [
        ("Minsc & Boo\u2019s R&D&notes", "Sword & Shield", "case, top shelf, new")
    ]
