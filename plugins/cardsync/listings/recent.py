"""What plans that follow each other closely must heed: which listings to cover, and which not to raise yet."""

from collections.abc import Collection, Sequence
from datetime import timedelta

import pandas as pd

from cardsync.accounts.job import Job
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.listings import Plan
from cardsync.listing import Unapplied
from cardsync.listings.state import as_listed
from cardsync.vendors.client import Client

_ORDERS_SHOW_WITHIN = timedelta(minutes=10)


def concerned(job: Job[Client], known: pd.DataFrame, skus: Collection[str]) -> set[str]:
    """The listings of these SKUs, and those whose last write was not applied."""
    rejected = (finding.sku for finding in job.stores.findings.current(Kind.WRITE_REJECTED))
    return {*skus, *as_listed(job, skus), *known["sku"][known["dirty"]].tolist(), *rejected}


def awaiting_orders(job: Job[Client], last: Plan | None) -> dict[str, int]:
    """The live quantity of each listing that has just moved on the marketplace, whose order may not show yet."""
    store = job.stores.listings
    unfinished = store.unapplied(last.plan_id) if last and not last.finished_at else []
    moved = {item.sku: item.live_quantity for item in unfinished if item.live_quantity is not None}
    return store.live_quantities(job.clock.now() - _ORDERS_SHOW_WITHIN) | moved


def left_at_old_prices(job: Job[Client], plan: Plan, moved: Sequence[Unapplied]) -> list[str]:
    """Those of the moved listings that are still on sale, and whose new price was postponed with their quantity."""
    on_sale = [item.sku for item in moved if item.live_quantity]
    if not on_sale:
        return []
    rows = job.files.read_frame(str(plan.path), ["sku", "old_price_cents", "price_cents"], on_sale)
    return rows["sku"][rows["price_cents"] != rows["old_price_cents"]].tolist()


def has_waited_for_orders(job: Job[Client], last: Plan) -> bool:
    """Whether a listing that had to wait for an order when this plan was made may be raised now."""
    since, until = last.made_at - _ORDERS_SHOW_WITHIN, job.clock.now() - _ORDERS_SHOW_WITHIN
    return bool(job.stores.listings.live_quantities(since, until))
