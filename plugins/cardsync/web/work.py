"""Today's work on an inventory: what its shelf and its accounts need from a person, each thing once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.views.orders import TO_SHIP
from cardsync.web.account import AccountView
from cardsync.web.health import Concern, Health, Urgency, health, of_findings
from cardsync.web.inventory import InventoryView
from cardsync.web.routine import FRESH
from cardsync.web.wording import counted


@dataclass(frozen=True)
class Task:
    concern: Concern
    whose: str
    """The name of the inventory, or of the account if it concerns only that."""
    account: AccountView | None = None
    """The account among whose views the concern's is. Without one, it is the inventory's."""


@dataclass(frozen=True)
class Work:
    inventory: InventoryView
    healths: list[Health]
    tasks: list[Task]

    @cached_property
    def orders_to_ship(self) -> int:
        return self.inventory.shelf.sales.count_by_status().get(TO_SHIP, 0)

    @property
    def urgency(self) -> Urgency:
        return min((task.concern.urgency for task in self.tasks), default=Urgency.info)


def work_of(inventory: InventoryView) -> Work:
    healths = [health(account) for account in inventory.accounts]
    of_the_shelf = [
        # A file that has waited too long is among the waiting files already.
        *of_findings(inventory, but_not=Kind.NOT_IMPORTED),
        *_of_the_upload(inventory),
        *_of_till_files(inventory),
        *_of_unreadable_rows(inventory),
    ]
    tasks = [*_of_accounts(inventory, healths), *(Task(concern, inventory.name) for concern in of_the_shelf)]
    return Work(inventory, healths, by_urgency(tasks))


def by_urgency(tasks: Iterable[Task]) -> list[Task]:
    return sorted(tasks, key=lambda task: task.concern.urgency)


def _of_accounts(inventory: InventoryView, healths: list[Health]) -> Iterator[Task]:
    """One watcher serves all the accounts, for example, so it has stopped only once."""
    shared: dict[tuple[str, str], list[Task]] = defaultdict(list)
    for each in healths:
        for concern in each.concerns:
            task = Task(concern, each.account.name, each.account)
            if concern.is_shared:
                shared[concern.title, concern.advice].append(task)
            else:
                yield task
    for first, *others in shared.values():
        yield Task(first.concern, inventory.name, first.account) if others else first


def _of_the_upload(inventory: InventoryView) -> Iterator[Concern]:
    account = inventory.account
    is_fresh = account.last_read and account.now - account.last_read.taken_at < FRESH
    if inventory.has_a_routine and account.uploads and not is_fresh:
        yield Concern(Urgency.info, "Upload today's export", "The listings follow the last one until then.", "routine")


def _of_till_files(inventory: InventoryView) -> Iterator[Concern]:
    waiting = sum(len(account.stores.till_files.waiting()) for account in inventory.accounts)
    if waiting and inventory.account.till_is_tcgplayer:
        advice = "Import the file for TCGplayer, and confirm it. Until then those cards are still on sale there."
        view = "routine" if inventory.has_a_routine else "till-files"
        yield Concern(Urgency.warn, "Sales are waiting to go to TCGplayer", advice, view)
    elif waiting:
        title = f"{counted(waiting, 'till file')} waiting to be imported"
        advice = "Import each into the till and mark it as imported. Until then its sales are held off the listings."
        yield Concern(Urgency.warn, title, advice, "till-files")


def _of_unreadable_rows(inventory: InventoryView) -> Iterator[Concern]:
    synced = filter(None, (account.views.runs.last_synced_snapshot() for account in inventory.accounts))
    snapshot = max(synced, key=lambda each: each.read_at, default=None)
    if snapshot and snapshot.rejected:
        title = f"{counted(snapshot.rejected, 'row')} of the inventory could not be read"
        advice = "Until such a row is fixed, its listing keeps its price and its quantity can only fall."
        yield Concern(Urgency.warn, title, advice, "rejected", {"snapshot": snapshot.snapshot_id})
