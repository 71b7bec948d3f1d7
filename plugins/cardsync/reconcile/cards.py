"""Writes each order line's card beside its SKU, so that a query needs no inventory file to name what was sold."""

from itertools import repeat

from cardsync.accounts.job import Job
from cardsync.ledger.stores.orders import CardStore
from cardsync.stock.cards import cards_at
from cardsync.vendors.client import Client


def describe_order_lines(job: Job[Client]) -> None:
    """Fill in the card of each line that has none. The next run looks again for a SKU that is known nowhere."""
    if not job.account.descriptor.is_marketplace:
        return
    store = CardStore(job.ledger, job.name)
    lines = store.bare_lines()
    places, cards = cards_at(job.stores, job.files, job.inventory.accounts, lines.skus)
    order_ids = [lines.order_ids[place] for place in places]
    numbers = [lines.numbers[place] for place in places]
    skus = [lines.skus[place] for place in places]
    store.save(zip(*cards, order_ids, numbers, skus, repeat(job.name), strict=False))
