"""Each refusal is followed as a shop manager would follow it, and the result is checked."""

import io
import re
import zipfile

import pytest
import yaml

from cardsync.errors import CardsyncError

CARD = ("name", "price_cents", "quantity")


def refusal(read, *sources, **settings):
    with pytest.raises(CardsyncError) as raised:
        read(*sources, **settings)
    return str(raised.value)


def suggested(message):
    """The settings in the message, with the last suggestion for each blank."""
    block = re.search(r"^  columns:\n(?:    .*\n)+", message, re.MULTILINE)[0]
    return yaml.safe_load(re.sub(r'<.*>  # perhaps (?:.*, )?(".*")', r"\1", block))


@pytest.mark.parametrize(
    "content",
    [
        "sku,name,quantity,Retail Price,Price Total\nA,Opt,2,1.50,3.00\n",
        "sku,name,quantity,Price Each,Price\nA,Opt,2,1.50,3.00\n",
        "sku,name,price,On hand,Add Qty,Qty Sold\nA,Opt,1.50,2,9,9\n",
        "sku,name,price,Qty,Stock\nA,Opt,1.50,9,2\n",
        "System ID,Custom SKU,Item,Qty.,Price\n21,A,Opt,2,$1.50\n",
        "Item Code,Set Code,name,Our Price,Available\nA,XLN,Opt,1.50,2\n",
        "Card Name,Setcode,Edition,Quantity,Current Price\nOpt,AAA-EN001,1st Edition,2,1.50\n",
        "Handle,Title,Variant SKU,Variant Price,On hand\nopt,Opt,A,1.50,2\n",
        "Quantity,Name,SKU,Price Each,TCGplayer Id,Total Quantity,TCG Marketplace Price\n2,Opt,A,1.50,,,\n",
    ],
)
def test_the_suggested_mapping_gives_the_right_row(read, table, content):
    settings = suggested(refusal(read, content))
    assert table(read(content, **settings).rows, *CARD) == [("Opt", 150, 2)]


@pytest.mark.parametrize("header", ["Price (ct)", "Price per playset", "Price x4", "Price per 100"])
def test_a_price_that_may_not_be_that_of_one_card_is_never_suggested(read, header):
    assert "perhaps" not in refusal(read, f"sku,quantity,{header}\nA,4,400\n")


def test_quantities_to_add_are_never_suggested_and_a_second_file_supplies_the_stock(read, join, table):
    content = "sku,name,Sell Price,Add Qty\nA,Opt,1.50,9\n"
    message = refusal(read, content)
    assert "perhaps" not in message
    assert "list both files under `sources`" in message
    assert table(join(content, "sku,quantity\nA,2\n").rows, *CARD) == [("Opt", 150, 2)]


def test_a_file_without_ids_is_told_which_mapping_builds_them(read, table):
    content = "Card,Set,Foil,Price,Qty\nOpt,Ixalan,,1.50,2\nOpt,Ixalan,yes,4,1\n"
    columns = yaml.safe_load(re.search("map `(.*?)`", refusal(read, content))[1])
    assert table(read(content, columns=columns).rows, *CARD) == [("Opt", 150, 2), ("Opt", 400, 1)]


def test_two_columns_of_one_name_cannot_be_mapped_so_one_must_be_renamed(read, table):
    message = refusal(read, "sku,name,price,price,quantity\nA,Opt,1.50,1,2\n")
    assert message.endswith("Rename or delete the one that is not.")
    assert table(read("sku,name,price,cost,quantity\nA,Opt,1.50,1,2\n").rows, *CARD) == [("Opt", 150, 2)]


def test_a_blank_stock_column_gives_way_to_a_mapped_one(read, table):
    content = "sku,name,price,quantity,Shelf\nA,Opt,1.50,,2\n"
    assert "map `quantity`" in refusal(read, content)
    assert table(read(content, columns={"quantity": "Shelf"}).rows, *CARD) == [("Opt", 150, 2)]


def test_a_doubtful_stock_column_in_one_of_several_sources_is_mapped_or_set_aside(join):
    till, other = "sku,price,quantity\nA,1,2\n", "sku,On hand\nA,5\n"
    message = refusal(join, till, other)
    aside = {"columns": yaml.safe_load(re.search("write `(.*?)`", message)[1])}
    assert join(till, (other, suggested(message))).rows["quantity"].tolist() == [7]
    assert join(till, (other, aside)).rows["quantity"].tolist() == [2]


def test_a_wrong_location_is_told_the_right_ones(read):
    content = "Token,Item Name,Variation Name,Price,Current Quantity Main St,Current Quantity Mall\nT,Opt,NM,1,2,5\n"
    choices = re.search("Choose from (.*)\\.", refusal(read, content, locations=["Main"]))[1]
    assert read(content, locations=yaml.safe_load(f"[{choices}]")[:1]).rows["quantity"].tolist() == [2]


def test_locations_are_refused_for_a_file_that_has_none(read):
    assert "take `locations` out" in refusal(read, "sku,price,quantity,Location\nA,1,1,Main\n", locations=["Main"])


def test_the_parts_of_a_zipped_export_are_read_as_sources(read, join):
    parts = [f"Handle,Variant Price,Variant Inventory Qty\n{handle},1,2\n" for handle in ("opt", "elf")]
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, part in enumerate(parts):
            archive.writestr(f"products_export_{number}.csv", part)
    assert "list each under `sources`" in refusal(read, packed.getvalue())
    assert join(*parts).rows["quantity"].tolist() == [2, 2]


@pytest.mark.parametrize("stray", [b"\xe9", b'"'])
def test_putting_right_the_line_that_a_refusal_names_makes_the_file_readable(read, stray):
    lines = [b"sku,name,price,quantity", "A,Pokémon,1,1".encode(), b"B," + stray + b"Elf,1,1", b"C,Imp,1,1"]
    named = int(re.search(r"line (\d+)", refusal(read, b"\n".join(lines)))[1])
    lines[named - 1] = lines[named - 1].replace(stray, b"")
    assert read(b"\n".join(lines)).rows["name"].tolist() == ["Pokémon", "Elf", "Imp"]
