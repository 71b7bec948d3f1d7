import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from cardsync.errors import CardsyncError
from cardsync.inventory.columns import LISTING
from cardsync.money import to_cents

HEADER = "sku,name,condition,language,price,quantity\n"


def test_the_frame_has_the_listing_columns_and_nulls_for_what_the_file_lacks(read, table):
    rows = read("sku,price,quantity\nA,1,2\n").rows
    assert list(rows) == [*LISTING, "sold_out"]
    assert [str(dtype) for dtype in rows.dtypes] == ["str"] * 8 + ["int64"] * 2 + ["bool"]
    assert table(rows) == [("A", *[None] * 7, 100, 2)]


@pytest.mark.parametrize(
    ("row", "sku", "value", "reason"),
    [
        ("B,Opt,nm,en,,1", "B", None, "price is blank"),
        ("B,Opt,nm,en,0.00,1", "B", "0.00", "price is zero"),
        ("B,Opt,nm,en,-1,1", "B", "-1", "negative"),
        ("B,Opt,nm,en,#REF!,1", "B", "#REF!", "not a number"),
        ("B,Opt,nm,en,1,", "B", None, "quantity is blank"),
        ("B,Opt,nm,en,1,1.5", "B", "1.5", "whole number"),
        ("B,Opt,nm,en,1,630509620123", "B", "630509620123", "too high"),
        ("B,Opt,mint but torn,en,1,1", "B", "mint but torn", "not a known grade"),
        ("B,Opt,nm,Elvish,1,1", "B", "Elvish", "language"),
        ("6.3051E+11,Opt,nm,en,1,1", None, "6.3051E+11", "rounded the SKU"),
        ("Total,,,,1.00,1", None, "Total", "totals"),
    ],
)
def test_a_bad_row_is_reported_and_the_good_ones_go_out(read, table, row, sku, value, reason):
    inventory = read(f"{HEADER}A,Bolt,nm,en,1,1\n{row}\n")
    assert table(inventory.rows, "sku") == [("A",)]
    assert table(inventory.rejected, "line", "sku", "value") == [(3, sku, value)]
    assert reason in inventory.rejected["reason"][0]


def test_a_row_without_stock_is_kept_at_zero_whatever_else_it_lacks(read, table):
    inventory = read(HEADER + "A,Opt,nm,en,2,-3\nB,Opt,torn,en,,0\n")
    assert table(inventory.rows, "sku", "price_cents", "quantity") == [("A", 200, 0), ("B", 0, 0)]


def test_repeated_rows_that_agree_are_added_up(read, table):
    inventory = read(HEADER + "A,Opt,nm,en,,0\nB,Bolt,nm,en,1,1\nA,Opt,nm,en,2,3\nA,Opt,Near Mint,English,2.00,4\n")
    assert table(inventory.rows, "sku", "price_cents", "quantity") == [("B", 100, 1), ("A", 200, 7)]


@pytest.mark.parametrize(
    ("twin", "reason"),
    [
        ("A,Opt,nm,en,3,1", "another price"),
        ("A,Opt,lp,en,2,1", "another condition"),
        ("A,Opt,nm,en,2,some", "another row"),
        ("A,Opt,nm,en,2", "another row"),
    ],
)
def test_repeated_rows_that_disagree_are_all_rejected(read, table, twin, reason):
    inventory = read(f"{HEADER}A,Opt,nm,en,2,3\n{twin}\nB,Bolt,nm,en,1,1\n")
    assert table(inventory.rows, "sku") == [("B",)]
    assert table(inventory.rejected, "line", "sku") == [(2, "A"), (3, "A")]
    assert reason in inventory.rejected["reason"][0]


@pytest.mark.parametrize(
    "content",
    [
        'sku,price,quantity\nA,"1,250",1\n',
        "sku;price;quantity\nA;1.250;1\n",
        "sku;price;quantity\nA;1,250;1\nB;1.50;1\nC;1,50;1\n",
    ],
)
def test_a_price_that_the_file_leaves_ambiguous_is_rejected_until_the_mark_is_set(read, content):
    assert "is ambiguous" in read(content).rejected["reason"][0]
    assert {read(content, decimal_mark=mark).rows["price_cents"][0] for mark in ".,"} == {125, 125000}


@pytest.mark.parametrize(
    ("content", "currency"),
    [
        ("sku,price,quantity\nA,$1,1\n", None),
        ("sku,price,quantity\nA,1 €,1\n", "EUR"),
        ("sku,Price (USD),quantity\nA,1,1\n", "USD"),
        ("sku,price,quantity,currency\nA,1,1,cad\n", "CAD"),
    ],
)
def test_the_currency_is_the_one_that_the_file_states(read, content, currency):
    assert read(content).currency == currency


def test_a_file_in_two_currencies_is_refused(read):
    with pytest.raises(CardsyncError, match="more than one currency: EUR, USD"):
        read("sku,price,quantity\nA,1 €,1\nB,US$1,1\n")


@pytest.mark.parametrize(
    ("condition", "expected"),
    {
        "NM/LP": ("lp", None, None),
        "Near Mint (NM)": ("nm", None, None),
        "near_mint": ("nm", None, None),
        "Good (Lightly Played)": ("lp", None, None),
        "Played": ("hp", None, None),
        "Légèrement joué": ("lp", None, None),
        "Damaged Non-Foil": ("dmg", "nonfoil", None),
        "Near Mint French Foil": ("nm", "foil", "fr"),
        "N/A": (None, None, None),
    }.items(),
)
def test_grades_are_read_however_they_are_spelled(read, table, condition, expected):
    rows = read(f"{HEADER}A,Opt,{condition},,1,1\n").rows
    assert table(rows, "condition", "finish", "language") == [expected]


def test_the_usual_game_fills_only_the_gaps(read):
    rows = read("sku,game,price,quantity\nA,,1,1\nB,Pokémon TCG,1,1\nC,Digimon,1,1\n", game="Magic").rows
    assert rows["game"].tolist() == ["mtg", "pokemon", "digimon"]


@seed(6)
@settings(database=None, deadline=None, max_examples=40)
@given(st.lists(st.from_regex(r"[1-9][0-9]{0,6}(\.[0-9]{1,2}(00|5|49)?)?", fullmatch=True), min_size=1, max_size=40))
def test_a_column_of_prices_reads_as_each_would_alone(read, prices):
    content = "sku,price,quantity\n" + "".join(f"{n},{price},1\n" for n, price in enumerate(prices))
    assert read(content).rows["price_cents"].tolist() == [to_cents(price) for price in prices]


def test_a_row_is_sold_out_only_when_nothing_but_a_count_of_zero_keeps_it_off_sale(read, table):
    rows = "A,nm,1,0,\nB,nm,1,-1,\nC,nm,,0,\nD,torn,1,0,\nE,nm,1,0,draft\nF,nm,1,2,\nG,nm,1,0,\nG,nm,1,1,\n"
    found = read("sku,condition,price,quantity,status\n" + rows).rows
    assert found["sku"][found["sold_out"]].tolist() == ["A"]


def test_a_rejected_sku_has_its_whole_quantity_when_all_of_it_could_be_read(read, table):
    rows = "A,Opt,nm,en,,1\nA,Opt,nm,en,2,2\nB,Bolt,nm,en,1,some\nB,Bolt,nm,en,1,1\nC,Elf,nm,en,1,1\nC,Elf\n"
    assert table(read(HEADER + rows).rejected, "sku", "name", "quantity") == [
        ("A", "Opt", 3),
        ("A", "Opt", 3),
        ("B", "Bolt", None),
        ("B", "Bolt", None),
        ("C", "Elf", None),
        ("C", None, None),
    ]


def test_a_row_with_no_usable_sku_may_be_listed_unless_it_is_a_row_of_totals(read, table):
    rows = ",Opt,nm,en,1,1\n6.3E+11,Bolt,nm,en,1,1\nA,Elf,nm,en,,1\nTotal,,,,2,3\n"
    assert read(HEADER + rows).rejected["may_be_listed"].tolist() == [True, True, False, False]


@pytest.mark.parametrize(("last_row", "cut_short"), [("B,Bolt,nm", True), ("B,Bolt,nm\n", False)])
def test_a_file_that_ends_in_the_middle_of_a_row_is_cut_short(read, last_row, cut_short):
    assert read(f"{HEADER}A,Opt,nm,en,1,1\n{last_row}").cut_short is cut_short


@pytest.mark.parametrize("row", ["Singles,,,", ",,,2", "Subtotal,,2,2", "Elf,,1,0", "Printed on Monday"])
def test_a_heading_a_sum_or_a_card_without_stock_keeps_no_listing_on_sale(read, row):
    assert read(f"name,sku,price,quantity\nOpt,A,1,1\nBolt,B,1,1\n{row}\n").rejected["may_be_listed"].tolist() == [
        False
    ]


@pytest.mark.parametrize(("skus", "expected"), [("12.0 13.0", "12 13"), ("12.0 12.1", "12.0 12.1")])
def test_skus_lose_their_decimals_only_when_all_have_the_same(read, skus, expected):
    content = "sku,price,quantity\n" + "".join(f"{sku},1,1\n" for sku in skus.split())
    assert read(content).rows["sku"].tolist() == expected.split()


def test_a_negative_count_behind_an_apostrophe_is_no_stock(read, table):
    assert table(read("sku,price,quantity\nA,1,'-1\n").rows, "sku", "quantity") == [("A", 0)]


def test_a_count_with_a_minus_after_it_is_no_stock(read, table):
    assert table(read("sku,price,quantity\nA,1,3-\n").rows, "sku", "quantity") == [("A", 0)]


@pytest.mark.parametrize(("row", "role"), [("B,{},nm,en,1,1", "name"), ("{},Opt,nm,en,1,1", "sku")])
def test_a_row_with_a_text_of_900_kb_is_rejected_and_the_others_are_read(read, row, role):
    inventory = read(f"{HEADER}A,{'é' * 1000},nm,en,1,1\n{row.format('x' * 900_000)}\n")
    assert inventory.rows["sku"].tolist() == ["A"]
    assert inventory.rejected["reason"].tolist() == [f"the {role} is longer than the limit of 1,000 characters"]
    assert len(inventory.rejected.to_csv()) < 5000
