"""What is read after a card's id has been built. Each id here is one that live listings carry."""

import pytest

NONFOIL_ID = "cs-cd001b4a99a2ce29ad28"
FOIL_ID = "cs-1a65bf440f49514a2ae6"


@pytest.fixture
def opts(read):
    """Reads rows of Opt, XLN 65, under these further columns."""

    def opts(header, *rows):
        return read(f"Name,Set,Number,Price,Qty,{header}\n" + "".join(f"Opt,XLN,65,1,1,{row}\n" for row in rows)).rows

    return opts


@pytest.mark.parametrize(
    ("cells", "finishes"),
    [
        (["F", "T"], ["nonfoil", "foil"]),
        (["F", "F", "NF"], ["foil", "foil", "nonfoil"]),
        (["F", ""], ["foil", "nonfoil"]),
        (["F", "F", ""], [None, None, "nonfoil"]),
    ],
)
def test_the_rest_of_the_foil_column_says_what_f_means(read, table, cells, finishes):
    rows = read("sku,price,quantity,foil\n" + "".join(f"{sku},1,1,{cell}\n" for sku, cell in enumerate(cells))).rows
    assert table(rows, "finish") == [(finish,) for finish in finishes]


def test_a_card_whose_f_is_false_keeps_its_id(read):
    rows = read("Name,Set,Number,Price,Qty,Foil\nOpt,XLN,65,1,1,F\nElf,XLN,66,1,1,T\n").rows
    assert rows["sku"][0] == FOIL_ID


def test_a_name_that_says_foil_counts_beside_a_blank_foil_cell(read):
    rows = read("sku,name,price,quantity,foil\nA,Opt (Foil),1,1,\nB,Foil,1,1,\n").rows
    assert rows["finish"].tolist() == ["foil", "nonfoil"]


def test_a_foil_column_may_name_its_answers(opts):
    assert opts("Foil (Y/N)", "Y", "N")["finish"].tolist() == ["foil", "nonfoil"]


@pytest.mark.parametrize(
    ("header", "cell", "name"),
    [
        ("Signed", "signed", "Opt (signed)"),
        ("Artist Proof", "proof", "Opt (artist proof)"),
        ("Altered Art", "altered", "Opt (altered)"),
        ("Promo", "yes", "Opt (promo)"),
        ("Promo", "10%", "Opt"),
        ("Printing Note", "Prerelease", "Opt (Prerelease)"),
    ],
)
def test_a_column_that_marks_another_printing_goes_into_the_name_and_not_the_id(opts, table, header, cell, name):
    assert table(opts(f"Foil,{header}", f",{cell}"), "sku", "name") == [(NONFOIL_ID, name)]


def test_beside_such_a_copy_the_ordinary_card_keeps_the_id(opts):
    proof, ordinary = opts("Foil,Artist Proof", ",proof", ",")["sku"]
    assert ordinary == NONFOIL_ID
    assert proof != NONFOIL_ID


@pytest.mark.parametrize("header", ["Set Name", "Expansion", "Edition"])
def test_a_set_column_may_hold_the_code_beside_the_name(opts, table, header):
    assert table(opts(f"Foil,{header}", ",Ixalan"), "sku", "set", "set_code") == [(NONFOIL_ID, "Ixalan", "XLN")]
