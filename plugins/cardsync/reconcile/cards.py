"""Writes each order line's card beside its SKU, so that a query needs no inventory file to name what was sold."""

from cardsync.accounts.job import Job
from cardsync.ledger.stores.orders import CardStore
from cardsync.stock.cards import find_cards
from cardsync.vendors.client import Client


def describe_order_lines(job: Job[Client]) -> None:
    """Fill in the card of each line that has none. The next run looks again for a SKU that is known nowhere."""
    if not job.account.descriptor.is_marketplace:
        return
    store = CardStore(job.ledger, job.name)
    lines = store.bare_lines()
    store.save(lines, find_cards(job.stores, job.files, job.inventory.accounts, {line.sku for line in lines}))
