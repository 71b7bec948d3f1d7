"""The accounts that a visitor may read, as the routes receive them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from cardsync.alerts.runs import WATCH_STOCK
from cardsync.decisions import Decider
from cardsync.errors import CardsyncError, TemporaryError
from cardsync.ledger.conversion import convert_files
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.listings import Plan
from cardsync.ledger.stores.snapshots import Snapshot
from cardsync.ledger.views import Views
from cardsync.ledger.views.orders import SalesView
from cardsync.settings.account import Account
from cardsync.settings.config import Config
from cardsync.stock.decisions import StockDecider
from cardsync.vendors.vendor import Vendor
from cardsync.web.site import Site, Visitor

PREVIEW = "preview"
"""The workflow that only makes dry runs."""


@dataclass(frozen=True)
class AccountView:
    """One account's settings and its part of the ledger, with the visitor's rights on it."""

    site: Site
    config: Config
    visitor: Visitor
    name: str
    vendor: Vendor
    settings: Account | None
    """None if they have never been good. What the ledger holds can be read all the same."""
    mistake: str | None = None
    """What is wrong with its settings in the file."""
    readable: list["AccountView"] = field(default_factory=list, repr=False, compare=False)
    """All the accounts that the visitor may read."""

    @cached_property
    def ledger(self) -> Ledger:
        return self.site.ledger()

    @cached_property
    def stores(self) -> Stores:
        return Stores(self.ledger, self.name)

    @cached_property
    def views(self) -> Views:
        return Views(self.ledger, self.name)

    @cached_property
    def files(self) -> Files:
        files = self.site.files(self.config)
        convert_files(self.ledger, files)
        return files

    @cached_property
    def now(self) -> datetime:
        return self.site.clock.now()

    @property
    def zone(self) -> tzinfo:
        return self.settings.timezone if self.settings else UTC

    @property
    def currency(self) -> str:
        """The currency of the vendor's prices."""
        return (self.settings or self.vendor).currency

    @property
    def workflows(self) -> tuple[str, ...]:
        return (*self.vendor.workflows, WATCH_STOCK) if self.watched_as else self.vendor.workflows

    @property
    def real_workflows(self) -> list[str]:
        """The account's own workflows, other than the preview. Only these count for access."""
        return [workflow for workflow in self.vendor.workflows if workflow != PREVIEW]

    @property
    def inventory_accounts(self) -> list[str]:
        """The accounts that sell from the same shelf, and so share its snapshots."""
        shared = (list(each.accounts) for each in self.config.inventories if self.name in each.accounts)
        return next(shared, [self.name])

    @property
    def watched_as(self) -> str | None:
        return self.config.watched_as(self.name)

    @property
    def writes_back(self) -> bool:
        """Whether its sales go to Shopify as commands, in place of till files."""
        return any(each.writes_back for each in self.config.inventories if self.name in each.accounts)

    def with_labels(self, message: str) -> str:
        """The message, with each of the account's orders under its label."""
        return self.views.orders.with_labels([message])[0]

    @cached_property
    def newest_snapshot(self) -> Snapshot | None:
        """The stock: the newest snapshot that was accepted, and so never one that the guard stopped."""
        return self.stores.snapshots.latest(self.inventory_accounts)

    @cached_property
    def last_read(self) -> Snapshot | None:
        """The newest snapshot of all, also if the guard stopped it or only a dry run read it."""
        return self.stores.snapshots.latest(self.inventory_accounts, only_accepted=False)

    @property
    def uploads(self) -> bool:
        return bool(self.settings and self.settings.inventory and self.settings.inventory.upload)

    @property
    def till_is_tcgplayer(self) -> bool:
        return self.sells and self.last_read is not None and self.last_read.format == "tcgplayer"

    @property
    def sells(self) -> bool:
        return self.vendor.is_marketplace

    def dag_id(self, workflow: str) -> str:
        owner = self.watched_as if workflow == WATCH_STOCK else None
        return f"{owner or self.name}_{workflow}"

    def workflow_of(self, plan: Plan) -> str:
        """The workflow under which a sent plan shows. A watcher also makes whole plans, for a new export."""
        is_the_watchers = plan.watched or self.views.runs.find(WATCH_STOCK, plan.run_id)
        return WATCH_STOCK if is_the_watchers else "sync_listings"

    def may_edit(self, workflow: str) -> bool:
        return self.visitor.may_edit(self.dag_id(workflow))

    def may_start(self, workflow: str) -> bool:
        return self.may_edit(workflow) and self.visitor.may_trigger(self.dag_id(workflow))

    def is_paused(self, workflow: str) -> bool:
        return self.site.scheduler.is_paused(self.dag_id(workflow))

    def may_decide_stock(self, workflow: str) -> bool:
        return self.settings is not None and self.may_edit(workflow)

    @contextmanager
    def deciding(self, workflow: str) -> Iterator[Decider]:
        """Give a `Decider`, if the visitor may edit the DAG that acts on the decision. A refusal becomes a 409."""
        if not self.may_edit(workflow):
            raise HTTPException(403, f"That takes the right to edit the DAG {self.dag_id(workflow)}.")
        try:
            yield Decider(self.ledger, self.files, self.name, self.visitor.name, self.site.clock)
        except TemporaryError:
            raise
        except CardsyncError as refusal:
            raise HTTPException(409, self.with_labels(f"Nothing was changed. {refusal}")) from None

    @contextmanager
    def deciding_stock(self, workflow: str) -> Iterator[StockDecider]:
        """Like `deciding`, for holds and till files. These also need the account's settings to be readable."""
        with self.deciding(workflow):
            settings = self.config.account(self.name)
            yield StockDecider(self.stores, self.files, settings, self.visitor.name, self.site.clock)


def _readable(request: Request) -> list[AccountView]:
    """The accounts whose DAGs the visitor may all read, including those with a mistake in their settings."""
    site: Site = request.app.state.site
    visitor: Visitor = request.state.visitor
    try:
        config = site.config()
    except CardsyncError as error:
        # The reason may name accounts, and without the file there is no telling whose they are.
        reason = f"\n\n{error}" if visitor.may_read("cardsync_maintenance") else ""
        raise CardsyncError(
            f"The configuration file can't be read, and no good copy of it is left. "
            f"Until it is fixed, no DAG runs and no alert is sent.{reason}"
        ) from None
    readable: list[AccountView] = []
    every = [
        AccountView(site, config, visitor, name, each.descriptor, each, config.mistake_of(name), readable)
        for name, each in config.accounts.items()
    ]
    for name, config_error in config.errors.items():
        # These are the name and the vendor that its DAGs are built with.
        vendor = config_error.descriptor
        in_dag_ids = re.sub(r"[^\w-]", "_", name)[:60]
        every.append(AccountView(site, config, visitor, in_dag_ids, vendor, None, config_error.message, readable))
    readable += [view for view in every if all(visitor.may_read(view.dag_id(each)) for each in view.real_workflows)]
    return readable


ReadableAccounts = Annotated[list[AccountView], Depends(_readable)]


def _named(account: str, readable: ReadableAccounts) -> AccountView:
    for view in readable:
        if view.name == account:
            return view
    raise HTTPException(404, "There is no such account, or you may not read all of its DAGs.")


NamedAccount = Annotated[AccountView, Depends(_named)]


@dataclass(frozen=True)
class Shelf:
    """The accounts that sell from one inventory, as far as the visitor may read them."""

    accounts: dict[str, AccountView]
    sales: SalesView

    @classmethod
    def of(cls, account: AccountView) -> "Shelf":
        accounts = {each.name: each for each in account.readable if each.name in account.inventory_accounts}
        return cls(accounts, SalesView(account.ledger, account.name, list(accounts)))


def _shelf_of(account: NamedAccount) -> Shelf:
    return Shelf.of(account)


SharedShelf = Annotated[Shelf, Depends(_shelf_of)]
