"""A first, careful sync: a few listings only, which are then read back from the marketplace."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.errors import CardsyncError
from cardsync.inventory.columns import LISTING
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.ledger.stores.listings import Plan
from cardsync.listing import WriteStatus
from cardsync.listings.diff import diff
from cardsync.listings.limits import limit_each
from cardsync.stock.skus import among
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import LIVE


def outside_the_trial(job: Job[Client], known: pd.DataFrame, offered: pd.DataFrame, *, may_grow: bool) -> list[Limit]:
    """A limit for every listing but the trial's.

    Those are the ones that earlier trials listed, which must go when they sell out, and with `may_grow` the first few.
    """
    size = job.account.listings.trial
    if size is None:
        return []
    in_trial = set(offered["sku"].sort_values().head(size).tolist()) if may_grow else set()
    for plan in job.stores.listings.sent_with_few_additions(size):
        writes = job.files.read_frame(str(plan.path), ["sku", "change"])
        in_trial.update(writes["sku"][writes["change"] == "added"].tolist())
    names = pd.concat([known["sku"], offered["sku"]]).drop_duplicates()
    return limit_each(names[~among(names, in_trial)], Cause.TRIAL, "It is not one of the trial's listings.")


def check_trial(job: Job[Client], plans: Sequence[Plan]) -> None:
    """Read the listings of the run's last full plan back, and raise if any differs from what was sent.

    The marketplace may answer `applied` although it ignored a field whose name was guessed wrongly.
    """
    plan = next((plan for plan in reversed(plans) if plan.whole), None)
    if plan is None or not plan.writes:
        return
    postponed = [
        item.sku for item in job.stores.listings.unapplied(plan.plan_id) if item.status == WriteStatus.POSTPONED
    ]
    sent = job.files.read_frame(str(plan.path))
    sent = sent[~among(sent["sku"], postponed)]
    pages = job.marketplace.read_back(sent["sku"].tolist(), job.client.transport)
    live = pa.concat_tables([LIVE.empty_table(), *pages]).to_pandas().drop_duplicates("sku", keep="last")
    wrong = diff(live, sent[sent["quantity"] > 0])
    differences = [
        f"{row['sku']} has {name} {row[f'old_{name}']!r}, not {row[name]!r}"
        for row in wrong[wrong["change"] == "changed"].fillna("").to_dict("records")
        for name in LISTING[1:]
        if row[name] != row[f"old_{name}"]
    ]
    differences += [f"{sku} is not listed" for sku in wrong["sku"][wrong["change"] == "added"]]
    differences += [f"{sku} is still listed" for sku in wrong["sku"][wrong["change"] == "removed"]]
    if differences:
        raise CardsyncError(
            f"The trial's listings were sent, and came back different: {'; '.join(differences[:10])}. "
            "Fix `api.fields`, and run again with full_resync."
        )
