"""Turns the store's SKUs into the names of listings. All that plans, limits and the baseline know are those names.

A listing goes by its SKU, except where several SKUs are one product of the marketplace's, and so share one listing.
"""

from collections.abc import Collection, Mapping

from cardsync.accounts.job import Job
from cardsync.vendors.client import Client


def listing_names(job: Job[Client], skus: Collection[str]) -> dict[str, str]:
    shared = job.marketplace.listed_under(skus) if skus else {}
    return {sku: shared.get(sku, sku) for sku in skus}


def units_by_listing(job: Job[Client], units: Mapping[str, int]) -> dict[str, int]:
    shared = job.marketplace.listed_under(units) if units else {}
    total = dict(units)
    moved = [(name, total.pop(sku)) for sku, name in shared.items()]
    for name, count in moved:
        total[name] = total.get(name, 0) + count
    return total
