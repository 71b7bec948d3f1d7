"""Which rows differ between two snapshots."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cardsync.accounts.job import Job
from cardsync.inventory.columns import MARKET_PRICES
from cardsync.inventory.keys import places_in, unequal
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.stock.snapshots import rejected_rows
from cardsync.tabular.text import Flags, Numbers, from_frame
from cardsync.vendors.client import Client


@dataclass(frozen=True)
class Differences:
    skus: set[str]
    """Those that came, went or changed."""
    repriced: int


def between_snapshots(job: Job[Client], old: Snapshot, new: Snapshot) -> Differences:
    """The SKUs that differ, including unreadable rows whose count does. Raises FileLost if either file is gone."""
    if old.path == new.path:
        return Differences(set(), repriced=0)
    found = _between_rows(job.snapshot_rows(old.path), job.snapshot_rows(new.path))
    if old.rejected or new.rejected:
        counts = [rejected_rows(job, each)[["sku", "quantity"]].dropna(subset="sku") for each in (old, new)]
        in_only_one = pd.concat(counts).drop_duplicates(keep=False)
        found.skus.update(in_only_one["sku"].tolist())
    return found


def _between_rows(old: pd.DataFrame, new: pd.DataFrame) -> Differences:
    if old.empty or list(old.columns) != list(new.columns):
        return Differences({*old["sku"].tolist(), *new["sku"].tolist()}, repriced=len(new))
    places = places_in(from_frame(new["sku"]), from_frame(old["sku"]))
    was_there = places >= 0
    partners = places.clip(min=0)

    has_changed = ~was_there
    is_repriced = np.zeros_like(was_there)
    for name in new.columns.drop("sku"):
        differs = _differs(old[name], new[name], partners)
        has_changed |= differs
        if name in ("price_cents", *MARKET_PRICES.values()):
            is_repriced |= was_there & differs

    is_gone = np.ones(len(old), dtype=bool)
    is_gone[places[was_there]] = False
    skus = {*new["sku"][has_changed].tolist(), *old["sku"][is_gone].tolist()}
    return Differences(skus, repriced=int(is_repriced.sum()))


def _differs(old: "pd.Series[str]", new: "pd.Series[str]", partners: Numbers) -> Flags:
    if pd.api.types.is_string_dtype(new):
        return unequal(from_frame(new), from_frame(old), partners)
    return np.asarray(new.to_numpy(na_value=0) != old.to_numpy(na_value=0)[partners])
