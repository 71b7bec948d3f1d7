"""Files of collection apps and shops' own sheets. Each id here is one that live listings carry."""

import pytest

from cardsync.errors import CardsyncError

EXPANSIONS = (
    "Quantity, Name, CardNumber, Expansion Code, Expansion Name, Foil, Condition, Language, Current Price\n"
    "1,Plains,262,abc,Misty Harbour,false,NearMint,German,0.10\n"
    "3,Plains,262,xyz,Dry Valley,false,NearMint,German,0.10\n"
    "2,Quiet Owl,18,abc,Misty Harbour,false,NearMint,German,3.00\n"
)
IN_CENTS = (
    "Set Name,Item Name,Price in EUR Cents,Quantity,Condition,Language,Foil/Reverse,Collector Number\n"
    "Misty Harbour,Quiet Owl,350,2,Near Mint,en,False,18\nMisty Harbour,Loud Crow,1299,1,Near Mint,en,True,19\n"
)


def test_other_words_for_a_sets_name_and_code_are_read(read, table):
    rows = read(EXPANSIONS, columns={"price": "Current Price"}).rows
    assert table(rows, "set", "set_code", "quantity") == [
        ("Misty Harbour", "ABC", 1),
        ("Dry Valley", "XYZ", 3),
        ("Misty Harbour", "ABC", 2),
    ]


def test_those_words_change_no_id_that_is_in_use(read):
    assert read(EXPANSIONS, columns={"price": "Current Price"}).rows["sku"][2] == "cs-f2183f335091e3424f1a"
    assert read(IN_CENTS, columns={"price": "Price in EUR Cents"}).rows["sku"][1] == "cs-e1545eb286cb96915273"


def test_a_rarity_changes_no_id_of_a_card_that_has_only_one(read):
    content = (
        "Quantity,Card Name,Set Name,Card Number,Rarity,Condition,Printing,Language,Price\n"
        "2,Paper Dragon,Shiny Reprints,ZZ01-EN030,SR,NearMint,1st Edition,English,0.20\n"
        "1,Paper Dragon,Shiny Reprints,ZZ01-EN030,ScR,NearMint,1st Edition,English,4.00\n"
        "1,Tin Knight,Shiny Reprints,ZZ01-EN031,SR,NearMint,1st Edition,English,0.30\n"
    )
    rows = read(content).rows
    assert rows["price_cents"].tolist() == [20, 400, 30]
    assert rows["sku"][2] == "cs-e4efd49281e81577c714"


def test_an_edition_beside_the_sets_name_is_its_code(read, table):
    rows = read("sku,Name,Set Name,Edition,price,quantity\nA,Opt,Ixalan,xln,1,1\nB,Elf,Base,1st,1,1\n").rows
    assert table(rows, "set", "set_code") == [("Ixalan", "XLN"), ("Base", None)]


def test_a_price_in_cents_is_read_as_cents(read, table):
    inventory = read(IN_CENTS, columns={"price": "Price in EUR Cents"})
    assert table(inventory.rows, "price_cents", "finish") == [(350, "nonfoil"), (1299, "foil")]
    assert inventory.currency == "EUR"


@pytest.mark.parametrize("header", ["price_cents", "priceCents", "PRICECENTS", "Price (cents)", "Price ¢"])
def test_a_fraction_among_cents_is_rejected(read, table, header):
    inventory = read(f"sku,{header},quantity\nA,350,1\nB,3.50,1\n", columns={"price": header})
    assert table(inventory.rows, "sku", "price_cents") == [("A", 350)]
    assert "in cents" in inventory.rejected["reason"][0]


@pytest.mark.parametrize("cents", ['"1,299"', "1.299", "1299.00"])
def test_cents_may_be_formatted_by_a_spreadsheet(read, cents):
    rows = read(f"sku,cents,quantity\nA,{cents},1\n", columns={"price": "cents"}).rows
    assert rows["price_cents"].tolist() == [1299]


@pytest.mark.parametrize("code", ["xln", "XLN.", "\uff38\uff2c\uff2e"])
def test_a_set_code_is_the_same_however_it_is_typed(read, code):
    assert read(f"sku,set,set code,price,quantity\nA,Ixalan,{code},1,1\n").rows["set_code"].tolist() == ["XLN"]


def test_a_recent_price_is_not_in_cents(read):
    rows = read("sku,Price Recent,quantity\nA,350,1\n", columns={"price": "Price Recent"}).rows
    assert rows["price_cents"].tolist() == [35000]


def test_a_wish_list_is_not_stock_and_changes_no_id(read, table):
    header = "Binder Type,Name,Set name,Collector number,Rarity,Quantity,Price\n"
    owned = "binder,Quiet Owl,Misty Harbour,18,rare,2,3\n"
    [alone] = read(header + owned).rows["sku"]
    rows = read(f"{header}list,Quiet Owl,Misty Harbour,18,special,4,9\n{owned}").rows
    assert table(rows, "sku", "price_cents", "quantity") == [(alone, 300, 2)]


def test_a_price_beside_the_sellers_own_is_refused_with_that_one_as_the_only_advice(read):
    content = "Count,Name,Edition,Edition Code,Card Number,Printing Id,My Price,Price\n2,Opt,Ixalan,xln,65,5,$9,$3\n"
    with pytest.raises(CardsyncError, match='perhaps "My Price"\n'):
        read(content)
    assert read(content, columns={"price": "My Price"}).rows["price_cents"].tolist() == [900]


@pytest.mark.parametrize("shared", ["Printing Id", "Edition Code", "ID", "Scryfall ID", "Card Id"])
def test_a_column_that_several_rows_may_share_is_never_advised_as_the_sku(read, shared):
    with pytest.raises(CardsyncError, match="to have ids built") as raised:
        read(f"Name,Set,{shared},Price,Quantity\nOpt,Ixalan,5,1,1\n")
    assert "perhaps" not in str(raised.value)


def test_what_the_shop_paid_is_not_advised_beside_another_price(read):
    with pytest.raises(CardsyncError, match='perhaps "Current Price"\n'):
        read("sku,quantity,Purchase Price,Current Price,Price Date,Stock Value\nA,2,1,3,2026-01-01,6\n")


@pytest.mark.parametrize("name", ["Name", "Product Name", "Item Name", "Card Title"])
def test_a_sheet_with_a_name_a_set_and_a_number_needs_no_mapping(read, name):
    content = f"{name},Set,Number,Price,Quantity\nOpt,Ixalan,65,1,1\n"
    assert read(content).rows["sku"].tolist() == read(content, columns={"name": name}).rows["sku"].tolist()


def test_such_a_sheet_gets_no_built_ids_if_it_seems_to_have_its_own(read):
    with pytest.raises(CardsyncError, match='perhaps "Item Code"'):
        read("Item Code,Name,Set,Number,Price,Quantity\nA,Opt,Ixalan,65,1,1\n")
