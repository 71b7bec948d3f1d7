import io

import numpy as np
import pandas as pd
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from cardsync.inventory.columns import CARD, LISTING
from cardsync.listings.diff import diff


def listings(**rows):
    """Each keyword is a SKU with its name, price and quantity."""
    frame = pd.DataFrame([(sku, *row) for sku, row in rows.items()], columns=["sku", "name", *LISTING[-2:]])
    return frame.reindex(columns=LISTING).astype(
        {**dict.fromkeys(LISTING, "int64"), **dict.fromkeys(["sku", *CARD], "str")}
    )


def test_each_difference_carries_the_new_and_the_old_values():
    old = listings(same=(None, 1, 1), dearer=("Opt", 100, 2), gone=("Bolt", 300, 4))
    new = listings(fresh=("Duress", 50, 1), dearer=("Opt", 120, 2), same=(None, 1, 1))
    changes = diff(old.assign(extra=1), new)
    assert list(changes) == ["sku", "change", *LISTING[1:], *(f"old_{name}" for name in LISTING[1:])]
    shown = ["sku", "change", "name", "price_cents", "quantity", "old_name", "old_price_cents", "old_quantity"]
    assert changes[shown].fillna("null").to_numpy().tolist() == [
        ["fresh", "added", "Duress", 50, 1, "null", 0, 0],
        ["dearer", "changed", "Opt", 120, 2, "Opt", 100, 2],
        ["gone", "removed", "Bolt", 300, 0, "Bolt", 300, 4],
    ]


def test_a_snapshot_read_back_from_parquet_is_no_different():
    rows = listings(a=("Opt", 1, 1), b=(None, 2, 2))
    assert diff(pd.read_parquet(io.BytesIO(rows.to_parquet())), rows.astype({"game": object})[::-1]).empty


def stock(least):
    row = st.tuples(st.sampled_from([None, "Opt", "Bolt"]), st.integers(1, 2), st.integers(least, 2))
    return st.dictionaries(st.sampled_from("abcdef"), row)


@seed(11)
@settings(database=None, deadline=None, max_examples=150)
@given(stock(least=0), stock(least=1), st.sets(st.sampled_from("abcdef")))
def test_exactly_what_differs_or_is_flagged_comes_out(old, new, flagged):
    live = {sku for sku, row in old.items() if row[2]}
    expected = dict.fromkeys(new.keys() - live, "added")
    expected |= {sku: "changed" for sku in new.keys() & live if old[sku] != new[sku] or sku in flagged}
    expected |= {sku: "removed" for sku in old.keys() - new.keys() if sku in live | flagged}
    changes = diff(listings(**old), listings(**new), np.array([sku in flagged for sku in old], bool))
    assert sorted(zip(changes["sku"], changes["change"], strict=True)) == sorted(expected.items())


def test_a_column_of_many_values_is_compared_as_exactly_as_one_of_few():
    def shop(names):
        blank = dict.fromkeys(CARD) | {"price_cents": 100, "quantity": 1}
        rows = pd.DataFrame([blank | {"sku": f"s{n}", "name": name, "set": "One"} for n, name in enumerate(names)])
        return rows.astype(dict.fromkeys(["sku", *CARD], "str"))

    old = [None, None, "was", "was", *(f"Card {number}" for number in range(70_000))]
    new = [None, "now", None, "now", *old[4:-1], "Card"]
    assert sorted(diff(shop(old), shop(new).sample(frac=1, random_state=1))["sku"]) == ["s1", "s2", "s3", "s70003"]
