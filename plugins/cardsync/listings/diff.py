"""What differs between two sets of listings."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa

from cardsync.inventory.columns import CARD
from cardsync.inventory.keys import places_in, unequal
from cardsync.tabular.text import Flags, Numbers, Text, cells_at, from_frame, repeated, text, to_frame

_AMOUNTS = ("price_cents", "quantity")
_WORTH_THREADS = 10_000


def diff(
    old: pd.DataFrame,
    new: pd.DataFrame,
    resend: Flags | None = None,
    *,
    carry_new: Sequence[str] = (),
) -> pd.DataFrame:
    """One row for each listing that is `added`, `changed` or `removed`.

    Both frames have the LISTING columns and unique SKUs. The result has `sku`, `change`, the other LISTING
    columns, and each of those again as `old_<column>`. A removal keeps its card and price, with quantity 0.
    A row of `old` with quantity 0 is known to be absent. One flagged in `resend` always comes out.

    `carry_new` names texts in `new` that the result keeps if they are there, with null for a removal.
    """
    resend = np.zeros(len(old), dtype=bool) if resend is None else np.asarray(resend, dtype=bool)
    live = old["quantity"].to_numpy(np.int64) > 0
    match = places_in(from_frame(new["sku"]), from_frame(old["sku"]))
    # A new listing's place is -1, which lands in the spare entry at the end.
    kept = np.zeros(len(old) + 1, dtype=bool)
    kept[match] = True
    removed = np.flatnonzero(~kept[:-1] & (live | resend))

    # The place -1 finds the False at the end.
    was_live = np.append(live, False)[match]
    differs = ~was_live
    if was_live.any():
        partners = np.maximum(match, 0)
        differs |= resend[partners] | _differences(old, new, partners)
    added = np.flatnonzero(~was_live)
    changed = np.flatnonzero(was_live & differs)

    # The result's rows are the added, the changed and the removed, in that order. These are places in `new` and `old`.
    written = np.concatenate([added, changed])
    replaced = np.concatenate([match[changed], removed])
    counts = [len(added), len(changed), len(removed)]
    now: dict[str, Text | Numbers] = {}
    before: dict[str, Text | Numbers] = {}
    for name in ("sku", *CARD):
        was = cells_at(from_frame(old[name]), replaced)
        now[name] = _stacked(cells_at(from_frame(new[name]), written), was[len(changed) :])
        before[f"old_{name}"] = _stacked(repeated("", len(added)), was)
    for name in _AMOUNTS:
        was = old[name].to_numpy(np.int64)[replaced]
        now[name] = np.concatenate([new[name].to_numpy(np.int64)[written], was[len(changed) :]])
        before[f"old_{name}"] = np.concatenate([np.zeros(len(added), np.int64), was])
    now["quantity"][len(written) :] = 0
    del before["old_sku"]
    change = text(["added", "changed", "removed"]).take(np.repeat(np.arange(3), counts))
    for name in new.columns.intersection(list(carry_new)):
        before[name] = _stacked(from_frame(new[name].take(written)), repeated("", len(removed)))
    return to_frame({"sku": now.pop("sku"), "change": change, **now, **before})


def _differences(old: pd.DataFrame, new: pd.DataFrame, partners: Numbers) -> Flags:
    def in_column(name: str) -> Flags:
        if name in _AMOUNTS:
            return np.asarray(new[name].to_numpy(np.int64) != old[name].to_numpy(np.int64)[partners])
        return unequal(from_frame(new[name]), from_frame(old[name]), partners)

    columns = (*CARD, *_AMOUNTS)
    if len(new) < _WORTH_THREADS:
        found = list(map(in_column, columns))
    else:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            found = list(pool.map(in_column, columns))
    return np.asarray(np.logical_or.reduce(found))


def _stacked(top: Text, bottom: Text) -> Text:
    return pa.chunked_array([*top.chunks, *bottom.chunks], top.type)
