import pandas as pd
import pytest

from cardsync.card_tables.writer import digests_of

ROW = {"sku": "A", "name": "x" * 200, "set": "Alpha", "number": "1", "quantity": 1}


@pytest.fixture
def keeping_tables():
    """These need no ledger."""


@pytest.mark.parametrize(
    "change", [{"sku": "B"}, {"name": "x" * 199 + "y"}, {"set": None}, {"set": "1", "number": "Alpha"}, {"quantity": 0}]
)
def test_any_change_to_a_row_changes_its_digest(change):
    before, after = digests_of(pd.DataFrame([ROW, ROW | change]))
    assert before != after


def test_a_rows_digest_is_the_same_whichever_rows_are_beside_it():
    beside = {"sku": "a much longer SKU", "name": "y", "set": None, "number": "2", "quantity": 7}
    assert digests_of(pd.DataFrame([beside, ROW]))[1] == digests_of(pd.DataFrame([ROW]))[0]
