"""Keeps the holds of an inventory's accounts in step with their stored orders."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property

import pandas as pd
from msgspec.structs import replace

from cardsync.accounts.job import Job
from cardsync.ledger.files import FileLost, Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.new_orders import NewOrderStore
from cardsync.ledger.stores.stock import Adjustment, Hold
from cardsync.ledger.stores.store import chunked
from cardsync.listing import folded
from cardsync.order import LineState, Order
from cardsync.settings.account import Account
from cardsync.stock import questions
from cardsync.stock.cards import find_cards
from cardsync.stock.following import Till, awaiting_an_answer, follow
from cardsync.stock.skus import among, own_spellings
from cardsync.vendors.client import Client

_BY_THE_ORDER = ("edit", "cancellation", "reopening")


def update_holds(job: Job[Client]) -> None:
    """Follow every order that has changed, on each account of the job's inventory."""
    for name, account in job.inventory.accounts.items():
        if isinstance(account, Account) and account.descriptor.is_marketplace:
            Tracker(job, name, account).follow_changes()


def selling_accounts(job: Job[Client]) -> list[str]:
    """The inventory's accounts, and those that have left the configuration and may still have held sales."""
    former = [name for name in job.stores.accounts.of_inventory(job.inventory.name) if name not in job.inventory.others]
    return sorted({*job.inventory.accounts, *former})


class Tracker:
    """Follows one account's orders. `job` may be that of another account of the same inventory."""

    def __init__(self, job: Job[Client], name: str, account: Account) -> None:
        self._job = job
        self._name = name
        self._account = account
        self._stores = Stores(job.ledger, name)

    def follow_changes(self) -> None:
        stores = self._stores
        now = self._job.clock.now()
        record = stores.accounts.find()
        # Until the whole list has been read once, there is no telling which orders were open at the start.
        if record is None or record.orders_read_to is None:
            return
        if record.tracked_from is None or record.inventory != self._job.inventory.name:
            with stores.stock.transaction():
                stores.accounts.update(tracked_from=stores.accounts.get().tracked_from or now)
                stores.accounts.join_inventory(
                    self._job.inventory.name, {*self._job.inventory.accounts, *self._job.inventory.others}
                )
        changed = stores.orders.changed_after(record.adjusted_revision)
        if self._job.inventory.writes_back and record.stock_drops not in (None, "on_import"):
            self._take_over_from_the_till(str(record.stock_drops), list(changed))
        elif record.stock_drops != self._account.listings.stock_drops:
            stores.accounts.update(stock_drops=self._account.listings.stock_drops)
        # These may have been held under another `stock_drops`.
        unreleased = stores.stock.unreleased_orders() if self._account.listings.till_books_by_itself else []
        self.follow(list(dict.fromkeys([*changed, *unreleased])))
        if changed:
            stores.accounts.update(adjusted_revision=max(changed.values()))

    def _take_over_from_the_till(self, stock_drops: str, changed: Sequence[str]) -> None:
        """Begin to write back where the till booked sales by itself, and may have booked any order that exists."""
        stores = self._stores
        account = self._account
        listings = account.listings.model_copy(update={"stock_drops": stock_drops})
        as_before = Tracker(self._job, self._name, account.model_copy(update={"listings": listings}))
        with stores.stock.transaction():
            if stores.accounts.get().stock_drops == stock_drops:
                as_before.follow(list(stores.stock.of_orders(changed)))
                stores.stock.withdraw_from_files([file.path for file in stores.till_files.all() if not file.tracked])
                stores.accounts.update(tracked_from=self._job.clock.now(), stock_drops=account.listings.stock_drops)
                self.follow(stores.stock.unreleased_orders())

    def follow(self, order_ids: Sequence[str], recorded: Mapping[str, datetime] = {}) -> None:
        """Bring these orders' holds up to date. It is safe to repeat, so a crash between two parts loses nothing.

        :param recorded: By order id, when the till's own records were seen to have the order.
        """
        for ids in chunked(order_ids):
            with self._stores.stock.transaction():
                self._follow(ids, recorded)

    def _follow(self, order_ids: Sequence[str], recorded: Mapping[str, datetime]) -> None:
        stores = self._stores
        listings = self._account.listings
        now = self._job.clock.now()
        new_orders = NewOrderStore(self._job.ledger, self._name)
        tracked_from = stores.accounts.get().tracked_from or now
        # An order that shipped before the oldest export that a sync accepts has left the stock, and needs no hold.
        oldest_export_at = tracked_from - timedelta(hours=self._account.longest_max_age_hours)
        history = new_orders.shipped_before(order_ids, oldest_export_at)
        recent = [order_id for order_id in order_ids if order_id not in history]
        if not recent:
            return
        skus = stores.orders.skus_of(recent)
        spellings = self._spellings(skus) if skus else {}
        revision = stores.stock.revision() + 1
        plain: set[str] = set()
        if listings.stock_drops == "on_import":
            plain = new_orders.plain_sales(recent, tracked_from, spellings.keys())
        others = [order_id for order_id in recent if order_id not in plain]
        if others:
            orders = stores.orders.with_lines(others)
            follow_orders(stores, self._job.files, self._account, orders, now, recorded, spellings)
        new_orders.hold(plain, revision)

    def _spellings(self, skus: set[str]) -> dict[str, str]:
        sold = pd.Series(list(skus), dtype="str")
        strange = sold[~among(sold, self._stocked)].tolist()
        if not strange:
            return {}
        return own_spellings(strange, self._stocked[among(self._folded, [folded(sku) for sku in strange])])

    @cached_property
    def _folded(self) -> "pd.Series[str]":
        return self._stocked.str.strip().str.upper()

    @cached_property
    def _stocked(self) -> "pd.Series[str]":
        with suppress(FileLost):
            if newest := self._stores.snapshots.latest(self._job.inventory.accounts, only_accepted=False):
                return self._job.files.read_frame(newest.path, ["sku"])["sku"]
        return pd.Series([], dtype="str")


def follow_orders(
    stores: Stores,
    files: Files,
    account: Account,
    orders: Sequence[Order],
    now: datetime,
    recorded: Mapping[str, datetime] = {},
    spellings: Mapping[str, str] = {},
) -> None:
    """Bring these orders' holds, lines and questions up to date. Call it inside the stock's transaction."""
    record = stores.accounts.get()
    ids = [order.order_id for order in orders]
    till = Till(
        account=record.account,
        stock_drops=account.listings.stock_drops,
        writes_back=bool(account.inventory and account.inventory.write_back),
        tracked_from=record.tracked_from or now,
        oldest_export=timedelta(hours=account.longest_max_age_hours),
        recorded=recorded,
        spellings=spellings,
    )
    stored = stores.stock.of_orders(ids)
    said = stores.stock.statements(ids)
    revision = stores.stock.revision() + 1
    new: list[Hold] = []
    changed: list[Hold] = []
    states: dict[str, list[LineState]] = {}
    asking: list[Finding] = []
    for order in orders:
        before = stored.get(order.order_id, [])
        if order.order_id not in said and _is_behind_its_holds(order, before):
            continue
        followed = follow(order, before, said.get(order.order_id, []), till, revision)
        if followed is None:
            continue
        holds = followed.holds
        news = [hold for hold in holds if hold not in before]
        (changed if before else new).extend(news)

        # Each copy of an order is stored with the state that its status implies, which is right for nearly all.
        is_plain = followed.lines == [LineState.by_status(order, quantity) for _, quantity, _ in order.lines]
        if not is_plain or (before and news):
            states[order.order_id] = followed.lines

        if awaiting_an_answer(order, holds, till.stock_drops, till.tracked_from):
            asking.append(questions.already_open(order))
        in_doubt = [hold.sku for hold in holds if hold.in_doubt]
        if in_doubt:
            accounts = stores.accounts.of_inventory(str(record.inventory))
            cards = find_cards(stores, files, accounts, in_doubt)
            asking.append(questions.restock_undecided(order, holds, cards, writes_back=till.writes_back))
        if not till.writes_back:
            asking += questions.never_in_stock(stores, holds)
    stores.stock.save(new, new=True)
    stores.stock.save(changed)
    stores.orders.save_states(states)
    still_asked = {each.key for each in asking}
    kinds = questions.kinds(writes_back=till.writes_back)
    asked = [each for each in stores.findings.current(*kinds) if each.subject in stored]
    stores.findings.close([each for each in asked if each.key not in still_asked], now)
    stores.findings.open(asking, now)
    # Whoever has just refunded the missing card must not be told to refund it.
    served = [Finding(Kind.OVERSOLD, hold.order_id, "", hold.sku) for hold in changed if hold.is_served]
    stores.findings.close(served, now)


def _is_behind_its_holds(order: Order, holds: Sequence[Hold]) -> bool:
    """A restored ledger can have an adjustment before it has read the order's change again."""
    changes = (each for hold in holds for each in hold.adjustments if each.reason in _BY_THE_ORDER)
    return any(each.happened_at > order.updated_at for each in changes)


def restore_adjustments(stores: Stores, issued: Sequence[tuple[str, str, Adjustment]]) -> None:
    """Store adjustments that a restored ledger had forgotten, each with its order's id and its SKU.

    They replace those that were still waiting to be issued, and their orders are followed again. Call it inside the
    stock's transaction.
    """
    if not issued:
        return
    order_ids = list({order_id for order_id, _, _ in issued})
    revision = stores.stock.revision() + 1
    stored = {(hold.order_id, hold.sku): hold for its in stores.stock.of_orders(order_ids).values() for hold in its}
    by_sale = defaultdict(list)
    for order_id, sku, adjustment in issued:
        by_sale[order_id, sku].append(replace(adjustment, stock_revision=revision))
    holds = []
    for sale, restored in by_sale.items():
        hold = stored.get(sale) or Hold(stores.stock.account, *sale, order_status="paid")
        kept = [each for each in hold.adjustments if _has_reached_the_till(each)]
        restored = _under_known_revisions(restored, [each for each in hold.adjustments if each not in kept])
        holds.append(replace(hold, adjustments=(*kept, *restored), stock_revision=revision, released_at=None))
    stores.stock.save(holds)
    stores.orders.mark_changed(order_ids)


def _has_reached_the_till(adjustment: Adjustment) -> bool:
    """Whether it is in a till file or a write-back, or was booked with no need of either."""
    needed_no_telling = adjustment.booked_at and not adjustment.due
    return bool(adjustment.path or adjustment.command_id or needed_no_telling)


def _under_known_revisions(restored: Sequence[Adjustment], replaced: Sequence[Adjustment]) -> list[Adjustment]:
    """The ledger knew of a sale, and only not of its file. With a new revision, it would come off sale again."""
    unmatched = list(replaced)
    adjustments = []
    for adjustment in restored:
        same = [each for each in unmatched if (each.reason, each.change) == (adjustment.reason, adjustment.change)]
        if same:
            unmatched.remove(same[0])
            adjustment = replace(adjustment, stock_revision=same[0].stock_revision)
        adjustments.append(adjustment)
    return adjustments
