"""A first, careful sync: a few listings only, which are then read back from the marketplace."""

from collections.abc import Sequence
from datetime import datetime

import pandas as pd
import pyarrow as pa

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, TrialEnded
from cardsync.errors import CardsyncError
from cardsync.inventory.columns import LISTING
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.ledger.stores.listings import Plan
from cardsync.listing import WriteStatus
from cardsync.listings.diff import diff
from cardsync.listings.limits import limit_each
from cardsync.settings.account import Account
from cardsync.stock.skus import among
from cardsync.vendors.client import Client
from cardsync.vendors.marketplace import LIVE


def trial_size(account: Account, stores: Stores) -> int | None:
    """How many SKUs a sync may write, or None if there is no trial or a person has ended it."""
    size = account.listings.trial
    if size is None:
        return None
    record = stores.accounts.find()
    has_ended = record is not None and record.ended_trial == size
    return None if has_ended else size


def end_trial(account: Account, stores: Stores, files: Files, person: str, now: datetime) -> None:
    """Let syncs write every listing, with no edit to the settings. Another number there starts another trial."""
    size = trial_size(account, stores)
    if size is None:
        return
    with (
        Journal(stores, files).recording(TrialEnded(size, now)),
        stores.decisions.recording("ended the trial", stores.accounts.account, person, now),
    ):
        stores.accounts.update(ended_trial=size, trial_ended_at=now)


def outside_the_trial(job: Job[Client], known: pd.DataFrame, offered: pd.DataFrame, *, may_grow: bool) -> list[Limit]:
    """A limit for every listing but the trial's.

    Those are the ones that earlier trials listed, which must go when they sell out, and with `may_grow` the first few.
    """
    size = trial_size(job.account, job.stores)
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
