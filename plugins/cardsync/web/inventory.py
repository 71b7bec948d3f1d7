"""An inventory as a visitor may see it: one shelf, and those of its accounts that they may read."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from fastapi import Depends, HTTPException

from cardsync.ledger.views.findings import FindingView
from cardsync.stock.decisions import StockDecider
from cardsync.web.account import AccountView, ReadableAccounts, Shelf


@dataclass(frozen=True)
class InventoryView:
    accounts: list[AccountView]
    """Those that the visitor may read, of which there is at least one."""

    @cached_property
    def name(self) -> str:
        first = self.accounts[0]
        name = next((each.name for each in first.config.inventories if first.name in each.accounts), first.name)
        # An inventory with no name of its own goes by its first account's, which this visitor may not be shown.
        is_hidden = name in first.inventory_accounts and name not in self.shelf.accounts
        return first.name if is_hidden else name

    @property
    def account(self) -> AccountView:
        """The one whose settings are used: the first that has no mistake."""
        return min(self.accounts, key=lambda each: each.settings is None)

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf.of(self.accounts[0])

    @property
    def findings(self) -> FindingView:
        return FindingView(self.account.ledger, self.account.name, list(self.shelf.accounts))

    @property
    def is_whole(self) -> bool:
        """Whether the visitor may read all of its accounts."""
        return len(self.accounts) == len(self.account.inventory_accounts)

    @property
    def has_a_routine(self) -> bool:
        """A file for TCGplayer has the sales of all the accounts, so it takes the right to read them all."""
        return self.is_whole and (self.account.uploads or self.account.till_is_tcgplayer)

    def dag_ids(self, workflow: str) -> list[str]:
        return [each.dag_id(workflow) for each in self.accounts]

    def decidable(self, workflow: str) -> dict[str, AccountView]:
        """The accounts that a decision about a whole list covers: those on which the visitor may make it."""
        return {each.name: each for each in self.accounts if each.may_decide_stock(workflow)}

    def decided_on(self, workflow: str) -> list[AccountView]:
        """Those accounts, for a visitor who has asked to decide. Without any, that is refused."""
        if allowed := self.decidable(workflow):
            return list(allowed.values())
        dags = " or ".join(self.dag_ids(workflow))
        raise HTTPException(403, f"That takes the right to edit {dags}, and settings that have no mistake.")

    @contextmanager
    def deciding_stock(self, workflow: str) -> Iterator[dict[str, StockDecider]]:
        """A `StockDecider` for each of those accounts."""
        with ExitStack() as stack:
            yield {each.name: stack.enter_context(each.deciding_stock(workflow)) for each in self.decided_on(workflow)}


def inventory_of(account: AccountView) -> InventoryView:
    """An account with no `inventory` has one to itself, since its sales still go to the till."""
    return InventoryView(list(Shelf.of(account).accounts.values()))


def inventories_of(readable: list[AccountView]) -> list[InventoryView]:
    """The inventories of those accounts that sell cards."""
    views = [inventory_of(account) for account in readable if account.sells]
    return list({view.accounts[0].name: view for view in views}.values())


def _named(inventory: str, readable: ReadableAccounts) -> InventoryView:
    views = inventories_of(readable)
    by_name = [view for view in views if view.name == inventory]
    # A link may come from someone who is shown fewer of its accounts, and so knows it by one of those.
    by_account = [view for view in views if inventory in view.shelf.accounts]
    for view in by_name + by_account:
        return view
    raise HTTPException(404, "There is no such inventory, or you may read none of its accounts.")


NamedInventory = Annotated[InventoryView, Depends(_named)]
