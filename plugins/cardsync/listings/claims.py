"""Which of the marketplace's listings are ours. Only those are ever changed or removed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import cast

import numpy as np
import pandas as pd

from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost
from cardsync.stock.changes import changes_folder
from cardsync.stock.skus import among
from cardsync.tabular.text import Flags
from cardsync.vendors.client import Client


def claim(
    job: Job[Client], known: pd.DataFrame, stocked: "pd.Series[str]", *, search_snapshots: bool = False
) -> pd.DataFrame:
    """Mark as managed each listing whose SKU is in the inventory, or every listing under `remove_unknown`.

    It returns the very same frame if nothing changes. `search_snapshots` also claims what was ever in stock.
    """
    known = _with_own_names(job, known)
    managed = known["managed"].to_numpy().copy()
    others = known["sku"][~managed]
    is_claimed = _stand_for(job, others, stocked) | job.account.listings.remove_unknown
    if search_snapshots:
        is_claimed[~is_claimed] = _ever_stocked(job, others[~is_claimed])
    if not is_claimed.any():
        return known
    managed[~managed] = is_claimed
    return known.assign(managed=managed)


def learn_earlier_products(job: Job[Client]) -> None:
    """A restored ledger may have forgotten the products of cards that were listed, and have left the stock since."""
    if catalog := job.marketplace.catalog:
        for stock in _snapshots(job):
            catalog.learn(stock)


def _with_own_names(job: Job[Client], known: pd.DataFrame) -> pd.DataFrame:
    """Rename each listing that goes by a stand-in, once a row has been matched to its product."""
    catalog = job.marketplace.catalog
    names = catalog.listings_of(known["sku"][~known["managed"] | known["dirty"]].tolist()) if catalog else {}
    if not names:
        return known
    is_matched = among(known["sku"], names)
    renamed = known[is_matched].assign(sku=lambda rows: rows["sku"].map(names).astype("str"))
    # A listing that has been written under its own name is already known better than its stand-in tells.
    return pd.concat([known[~is_matched], renamed]).drop_duplicates("sku", ignore_index=True)


def _ever_stocked(job: Job[Client], listings: "pd.Series[str]") -> Flags:
    found = np.zeros(len(listings), dtype=bool)
    for stock in _snapshots(job, ["sku"]) if len(listings) else ():
        found |= _stand_for(job, listings, stock["sku"].dropna())
        if found.all():
            break
    return found


def _stand_for(job: Job[Client], listings: "pd.Series[str]", skus: "pd.Series[str]") -> Flags:
    """Whether each listing stands for one of these SKUs."""
    shared = job.marketplace.listed_under(cast(Collection[str], skus)) if len(listings) else {}
    return among(listings, skus) | among(listings, set(shared.values()))


def _snapshots(job: Job[Client], columns: Sequence[str] | None = None) -> Iterator[pd.DataFrame]:
    """Every row that the files still have, newest first, whether or not the ledger knows them.

    The changes have the rows of the snapshots that were thinned. Rejected rows have a SKU, but not a card's columns.
    """
    folders = {f"{job.name}/snapshots", f"{job.inventory.name}/snapshots", changes_folder(job.inventory.name)}
    names = [name for folder in folders for name in job.files.names(folder) if name.endswith(".parquet")]
    for name in sorted(names, key=lambda name: name.rpartition("/")[2], reverse=True):
        with suppress(FileLost):
            if columns or not name.endswith((".rejected.parquet", ".variants.parquet")):
                rows = job.files.read_frame(name, columns)
                yield rows.dropna(subset="quantity").drop_duplicates("sku", keep="last") if "change" in rows else rows
