import pyarrow as pa
import pytest

from cardsync.card_tables.writer import digests_of

SCHEMA = pa.schema({**dict.fromkeys(["sku", "name", "set", "number"], pa.large_string()), "quantity": pa.int64()})
ROW = {"sku": "A", "name": "x" * 200, "set": "Alpha", "number": "1", "quantity": 1}


def digests(*rows):
    return digests_of(pa.Table.from_pylist(rows, SCHEMA))


@pytest.fixture
def keeping_tables():
    """These need no ledger."""


@pytest.mark.parametrize(
    "change", [{"sku": "B"}, {"name": "x" * 199 + "y"}, {"set": None}, {"set": "1", "number": "Alpha"}, {"quantity": 0}]
)
def test_any_change_to_a_row_changes_its_digest(change):
    before, after = digests(ROW, ROW | change)
    assert before != after


def test_a_rows_digest_is_the_same_whichever_rows_are_beside_it():
    beside = {"sku": "a much longer SKU", "name": "y", "set": None, "number": "2", "quantity": 7}
    assert digests(beside, ROW)[1] == digests(ROW)[0]
    assert digests(beside, ROW)[0] == digests(beside)[0]
