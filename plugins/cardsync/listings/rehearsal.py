"""What a sync would list, for `cardsync check` and `cardsync read --account`. It changes and sends nothing."""

from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass

import pandas as pd

from cardsync.accounts.job import open_marketplace
from cardsync.clock import SystemClock
from cardsync.errors import CardsyncError
from cardsync.inventory.reader import Inventory
from cardsync.ledger.database import Ledger
from cardsync.ledger.scratch import copy_matches, scratch_ledger
from cardsync.ledger.stores import Stores
from cardsync.listings.offer import OfferRules, likely_mistakes, offered, rules_of
from cardsync.listings.trial import trial_size
from cardsync.settings.account import Account
from cardsync.settings.config import Config
from cardsync.tabular.sources import Connections
from cardsync.transport.http import Endpoint
from cardsync.vendors.marketplace import Catalog, Match

OpenLedger = Callable[[], AbstractContextManager[Ledger | None]]
"""Opens the ledger to read it. There is none before the first run."""

# Matching makes no request, so a shop can try its rules before it has a connection.
_NEVER_CALLED = Endpoint("https://marketplace.invalid", "none", login="none")
_REASONS_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Rehearsal:
    rules: OfferRules
    listings: pd.DataFrame
    notes: list[str]
    """Sentences on what is left out, and on settings that look like mistakes."""


def rehearse(
    config: Config, name: str, stock: Inventory, connections: Connections, open_ledger: OpenLedger
) -> Rehearsal:
    """Price, select and match the stock as a sync does. Held sales are not subtracted."""
    account = config.account(name)
    rules = rules_of(name, config.inventory_of(name), stock.origin, stock.currency, connections)
    offers = offered(stock.rows, rules, {})

    client = account.descriptor.client(_NEVER_CALLED, account.api, SystemClock())
    with closing(client), scratch_ledger() as scratch:
        stores = Stores(scratch, name)
        marketplace = open_marketplace(account, client, stores)
        if marketplace.catalog:
            with open_ledger() as ledger:
                if ledger:
                    copy_matches(name, ledger, scratch)
            marketplace.catalog.learn(stock.rows, accepted=True)
            _look_up_new_cards(marketplace.catalog, account, stores, connections)
        match = marketplace.match(offers)
        notes = likely_mistakes(stock.rows, rules)
        if marketplace.catalog:
            notes += _why_left_out(offers, match, marketplace.catalog, client.title)

    if size := _trial_size(name, account, open_ledger):
        notes.append(f"Until the trial (`listings.trial`) ends, a sync lists only the first {size:,}.")
    return Rehearsal(rules, match.listings, notes)


def _trial_size(name: str, account: Account, open_ledger: OpenLedger) -> int | None:
    if account.listings.trial is None:
        return None
    with open_ledger() as ledger:
        return trial_size(account, Stores(ledger, name)) if ledger else account.listings.trial


def _look_up_new_cards(catalog: Catalog, account: Account, stores: Stores, connections: Connections) -> None:
    """Without a usable connection the cards stay unmatched, and their reason says that the catalog wasn't read."""
    if not catalog.awaiting_a_look_up():
        return
    with suppress(CardsyncError):
        endpoint = connections.endpoint(account.connection, account.vendor)
        with closing(account.descriptor.client(endpoint, account.api, SystemClock())) as client:
            connected = open_marketplace(account, client, stores).catalog
            assert connected
            connected.look_up_cards()


def _why_left_out(offers: pd.DataFrame, match: Match, catalog: Catalog, vendor: str) -> list[str]:
    """How many SKUs are left out for each of the commonest reasons."""
    reasons = Counter(match.unmatched["reason"].tolist())
    accounted_for = {*catalog.skus_under(match.listings["sku"].tolist()), *match.unmatched["sku"].tolist()}
    # A sync passes over another game's cards without a word, since nobody has to correct them.
    passed_over = len(set(offers["sku"].tolist()) - accounted_for)
    if passed_over:
        reasons[f"It is not something that {vendor} lists."] = passed_over
    return [f"{count:,} left out: {reason}" for reason, count in reasons.most_common(_REASONS_SHOWN)]
