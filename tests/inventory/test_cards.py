import pytest

PRINTING = ("set", "number", "finish")


@pytest.fixture
def cards(read):
    """Reads rows of a card named Opt, which has no SKU, under these further columns."""

    def cards(header, *rows):
        return read(
            f"Name,Cost,Qty,{header}\n" + "".join(f"Opt,1,1,{row}\n" for row in rows), columns={"price": "Cost"}
        )

    return cards


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("Edition", "xln", ("xln", None, None)),
        ("Edition,Set Code", "Ixalan,XLN", ("Ixalan", None, None)),
        ("Edition", "Unlimited", ("Unlimited", None, None)),
        ("Edition,Set Code", "Unlimited Edition,2ED", ("Unlimited Edition", None, None)),
        ("Edition,Setcode", "1st Edition,AAA-EN001", ("AAA-EN001", None, "1st edition")),
        ("Edition,Setcode", "Unlimited,AAA-EN001", ("AAA-EN001", None, "unlimited")),
        ("Set,Set Code", "Legend,AAA-EN001", ("Legend", "AAA-EN001", None)),
        ("Set,Edition,Finish", "Base,1st,Holofoil", ("Base", None, "1st edition holofoil")),
        ("Set,Finish,Foil", "Base,1st Edition,yes", ("Base", None, "1st edition foil")),
        ("Set,Finish,Foil", "Base,Etched,yes", ("Base", None, "etched")),
        ("Set,Finish,Reverse Holo", "Base,Normal,x", ("Base", None, "reverse holofoil")),
        ("Set,Finish,Condition", "Base,Holofoil,NM 1st Edition", ("Base", None, "1st edition holofoil")),
    ],
)
def test_whatever_tells_printings_apart_is_kept(cards, table, header, row, expected):
    assert table(cards(header, row).rows, *PRINTING) == [expected]


@pytest.mark.parametrize(("column", "values"), [("Rarity", ("Ultra", "Secret")), ("Set Code", ("PA", "PB"))])
def test_rows_that_differ_in_what_no_column_of_a_listing_holds_say_it_in_their_names(cards, column, values):
    rows = cards(f"Set,{column}", *(f"Promo,{value}" for value in values)).rows
    assert rows["name"].tolist() == [f"Opt ({value})" for value in values]
    assert rows["sku"].is_unique


def test_two_rarities_keep_their_ids_in_any_order_and_beside_a_third(cards):
    ultra, secret = cards("Set,Rarity", "Promo,Ultra", "Promo,Secret").rows["sku"]
    assert cards("Set,Rarity", "Promo,Secret", "Promo,Ultra", "Promo,Rare").rows["sku"].tolist()[:2] == [secret, ultra]


@pytest.mark.parametrize("name", ["PokÃ©mon Fan", "Pok\ufffdmon Fan", "Urzaâ€™s Mine"])
def test_a_name_that_another_program_garbled_is_rejected_with_its_line(read, table, name):
    inventory = read(f"sku,name,price,quantity\nA,SÃO Jötun ッ,1,1\nB,{name},1,1\n")
    assert table(inventory.rejected, "line", "value") == [(3, name)]


def test_a_card_whose_grade_is_mistyped_gets_no_id_and_may_be_listed(cards, table):
    inventory = cards("Set,Condition", "Base,Naer Mint", "Base,")
    assert table(inventory.rejected, "sku", "name", "may_be_listed") == [(None, "Opt", True)]
    assert inventory.rows["quantity"].tolist() == [1]
