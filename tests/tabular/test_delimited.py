import csv
import gzip
import io
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from cardsync.errors import CardsyncError
from cardsync.tabular.delimited import _Rows
from cardsync.tabular.lines import BLOCK_BYTES

CLEAN = 'sku,name,condition,price,quantity\n007,"Jötun, Grunt",nm,8.20,3\nB2,Opt,lp,1250.00,1200\n'
HEADER = "sku,name,price,quantity\n"


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


SAVED = {
    "zip": zipped({"export.csv": CLEAN, "__MACOSX/._export.csv": "x"}),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ö", "o\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "sep line": '"sep=,"\n' + CLEAN,
    "title": "Stock, as exported; page 1\n\n" + CLEAN,
    "empty rows": CLEAN.replace("3\n", "3\n\n,,,,\n   \n") + "\n\n",
    "spaces": CLEAN.replace(",", ", ").replace(",  G", ", G"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "a comma after each row but the header": CLEAN.replace("3\n", "3,\n").replace("1200", "1200,"),
    "other headers": CLEAN.replace("sku,name", " SKU ,Card Name").replace("quantity", "Qty"),
    "spelled out": CLEAN.replace("nm", "Near Mint").replace("lp", "LIGHTLY PLAYED").replace(",3\n", ",3.0\n"),
    "dollars": CLEAN.replace("8.20", "$8.20").replace("1250.00,1200", '"$1,250.00","1,200"'),
    "tabs": "sku\tname\tcondition\tprice\tquantity\n007\tJötun, Grunt\tnm\t8.2\t3\nB2\tOpt\tlp\t1,250\t1200\n",
    "french": "UGS;Nom;État;Prix;Quantité\n007;Jötun, Grunt;nm;8,20 $;3\nB2;Opt;lp;1\xa0250,00 $;1 200\n",
    "german": "sku;name;condition;price;quantity\n007;Jötun, Grunt;nm;8,2;3\nB2;Opt;lp;1.250;1.200\n",
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, table, content):
    inventory = read(content)
    assert table(inventory.rows, "sku", "name", "condition", "price_cents", "quantity") == [
        ("007", "Jötun, Grunt", "nm", 820, 3),
        ("B2", "Opt", "lp", 125000, 1200),
    ]
    assert inventory.rejected.empty


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("\ufeff", "empty"),
        (" \n\n", "empty"),
        ("<!DOCTYPE html><title>502</title>", "HTML"),
        (CLEAN.encode().replace(b"Opt", b"\xc9pt"), "line 3 has a character that is not UTF-8"),
        pytest.param(
            zipped({"export_1.csv": CLEAN, "export_2.csv": CLEAN}), "unzip it and.*`sources`", id="two in a zip"
        ),
        (CLEAN.encode("utf-16-le"), "UTF-16 without"),
        pytest.param(gzip.compress(CLEAN.encode())[:-12], "cut short", id="half a gzip"),
        (HEADER + 'A,"Opt,1,1\nB,Bolt,2,2\nC,Duress,3,3\n', "line 2 opens a quote"),
        (HEADER + 'A,"Opt,1,1\nB,Mat 12",2,2\n', "line 2 opens a quote"),
        ('sku,price,quantity,note\nA,1,1,"see\nB,2,2,\nC,3,3,\n', "line 2 opens a quote"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(CardsyncError, match=f"stock.csv can't be used: .*{cause}"):
        read(content)


@pytest.mark.parametrize("content", [HEADER, HEADER.rstrip()])
def test_a_header_alone_is_an_empty_inventory(read, content):
    inventory = read(content)
    assert inventory.rows.empty
    assert inventory.rejected.empty


@pytest.mark.parametrize(("tail", "sku"), [("B2,Bolt,2", "B2"), ('B2,Bolt,2,"1', "B2"), ("A1", None)])
def test_a_cut_row_is_rejected_under_its_sku_unless_that_too_may_be_cut(read, table, tail, sku):
    inventory = read(HEADER + "A1,Opt,1,1\n" + tail)
    assert table(inventory.rows, "sku") == [("A1",)]
    assert table(inventory.rejected, "line", "sku") == [(3, sku)]
    assert "cut short" in inventory.rejected["reason"][0]


def test_a_sku_that_a_stray_comma_moved_is_still_found(read, table):
    inventory = read("name,sku,price,quantity\nOpt,A-1,1,1\nSai, Thopterist,B-2,2,2\n")
    assert table(inventory.rejected, "line", "sku") == [(3, "B-2")]


def test_line_numbers_count_titles_empty_lines_and_line_breaks_in_cells(read, table):
    inventory = read("Stock\n\n" + HEADER + 'A,"two\nlines",1,1\n\nB,Bolt,free,1\n')
    assert table(inventory.rejected, "line", "sku", "value") == [(7, "B", "free")]


@pytest.mark.services
@seed(3)
@settings(database=None, deadline=None, max_examples=1500)
@given(st.lists(st.lists(st.text('a ",\r\né', max_size=4), min_size=2, max_size=2).map(",".join), max_size=3))
def test_whatever_arrow_parses_python_parses_alike(lines):
    def filled(body):
        columns = ([cell.strip() for cell in column.to_pylist()] for column in body.columns)
        return [row for row in zip(body.lines.tolist(), *columns, strict=True) if any(row[1:])]

    rows = _Rows("".join(f"{line}\n" for line in lines).encode(), 0, 2, ",", 2)
    if quick := rows.in_bulk([0, 1]):
        careful = rows.one_by_one([0, 1])
        assert (filled(quick), quick.ragged) == (filled(careful), careful.ragged)


@seed(4)
@settings(database=None, deadline=None, max_examples=60)
@given(
    st.lists(st.from_regex(r'[a-zé"]([a-zé",;| ]{0,6}[a-z"])?', fullmatch=True), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_any_name_survives_any_dialect(read, names, delimiter, quoting, encoding):
    file = io.StringIO()
    rows = [(number, name, "1.00", 1) for number, name in enumerate(names)]
    csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([HEADER.strip().split(","), *rows])
    assert read(file.getvalue().encode(encoding)).rows["name"].tolist() == names


@seed(5)
@settings(database=None, deadline=None, max_examples=200)
@given(
    st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 9), st.sampled_from([*b'",;\n\r\0\xff -9', None])))
)
def test_a_damaged_file_gives_sound_rows_or_a_message(read, damage):
    data = CLEAN.encode()
    for place, lost, byte in damage[:4]:
        data = data[:place] + (b"" if byte is None else bytes([byte])) + data[place + lost :]
    with suppress(CardsyncError):
        inventory = read(data)
        rows = inventory.rows
        assert rows["sku"].is_unique
        assert rows["sku"].notna().all()
        assert not rows["sku"].isin(inventory.rejected["sku"]).any()
        assert (rows["price_cents"][rows["quantity"] > 0] > 0).all()


@seed(9)
@settings(database=None, deadline=None, max_examples=150)
@given(st.lists(st.text('a"\r\n', max_size=5), min_size=1, max_size=5), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_cells_of_several_lines_are_parsed_in_bulk_and_each_row_keeps_its_line(cells, line_end, ended):
    rows = ['1,"' + cell.replace('"', '""') + '",2' for cell in cells]
    body = _Rows((line_end.join(rows) + line_end * ended).encode(), 0, 2, ",", 3).in_bulk([1])
    heights = [len(row.splitlines()) for row in rows]
    assert body.columns[0].to_pylist() == cells
    assert body.lines.tolist() == [2 + sum(heights[:place]) for place in range(len(rows))]


def test_rows_of_several_lines_keep_their_lines_in_a_file_of_several_blocks():
    count, note = 3 * BLOCK_BYTES // 1000, "x" * 1000
    body = _Rows("".join(f'{n},"{note}\r\n",2\r\n' for n in range(count)).encode(), 0, 2, ",", 3).in_bulk([0])
    assert body.columns[0].to_pylist() == [str(n) for n in range(count)]
    assert body.lines.tolist() == list(range(2, 2 + 2 * count, 2))


SHORT_ROWS = "sku,price,quantity,name,language,note\nA,1,1,Opt\nB,2,2,Elf,French\nC,3,3,Imp\n"


@pytest.mark.parametrize("last", ["D,4,4,Orc\n", "D,4,4,Orc"])
def test_a_file_whose_rows_leave_out_their_last_empty_cells_is_read(read, table, last):
    rows = read(SHORT_ROWS + last).rows
    assert table(rows, "sku", "language") == [("A", None), ("B", "fr"), ("C", None), ("D", None)]


def test_such_a_file_is_still_seen_to_be_cut_short(read):
    inventory = read(SHORT_ROWS + "D,4,4")
    assert inventory.rows["sku"].tolist() == ["A", "B", "C"]
    assert inventory.cut_short


def test_a_short_row_among_full_ones_may_have_lost_any_cell_and_is_rejected(read):
    inventory = read("sku,price,quantity,shelf\nA,1,1,7\nB,2,7\nC,3,3,7\nD,4,4,7\n")
    assert inventory.rejected["sku"].tolist() == ["B"]
