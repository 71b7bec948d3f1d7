"""Sends an inventory's due adjustments to Shopify, each as a command of the account that made the sale."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, WriteBackPlaced, write_back_key
from cardsync.commands.dispatch import ChangedMeanwhile, Dispatch
from cardsync.commands.keys import derive_key
from cardsync.commands.outcome import describe
from cardsync.commands.record import new_command
from cardsync.commands.sender import sending
from cardsync.commands.sends import forgotten_send
from cardsync.errors import CardsyncError
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import OPEN, WRITE_BACK, Command, State
from cardsync.ledger.stores.stock import Adjustment, BookedBy, Hold
from cardsync.settings.account import Account
from cardsync.settings.inventory import InventorySource
from cardsync.shopify import adjust
from cardsync.shopify.adjust import Move, NoPlace, Placement
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.rules import PREVIOUS_ATTEMPT_FAILED
from cardsync.shopify.source import open_shop
from cardsync.shopify.variants import StockReader
from cardsync.stock import write_backs
from cardsync.stock.holds import sold_at
from cardsync.stock.orders import job_of
from cardsync.stock.oversells import report_shortfall
from cardsync.stock.replay import replay_journal
from cardsync.stock.shopify_reads import VariantIndex
from cardsync.stock.tracking import update_holds
from cardsync.stock.write_backs import WriteBack
from cardsync.transport.loop import Attempt
from cardsync.transport.messages import Request, Response
from cardsync.vendors.action import Action, Receipt
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

_NAMED = 20


def write_back(job: Job[Client], client: ShopifyClient | None = None) -> int:
    """Send what is due on every account of the inventory, and count what Shopify acknowledged.

    Afterwards, raise if a command failed or was left open in this run. Where write-back has been turned off, nothing
    is sent, and what was waiting is given to the till's files. Without a `client`, one is opened for this call.
    """
    if not (job.inventory.writes_back or any(write_backs.unbooked(Stores(job.ledger, name)) for name in _sellers(job))):
        return 0
    replay_journal(job)
    update_holds(job)
    changed: list[Command] = []
    with _shop(job, client) as shop:
        if shop and not shop.variants.exists:
            log.info("Nothing is written back until a sync has read the shop.")
            return 0
        for name in _sellers(job):
            stores = Stores(job.ledger, name)
            if write_backs.unbooked(stores) or (shop and stores.stock.with_due_adjustments()):
                with job_of(job, name) as seller, sending(seller, to_shopify=True) as lease:
                    if shop:
                        changed += _send_all(seller, lease, shop)
                    else:
                        _turn_off(seller)
    if problems := [describe(each, ShopifyClient.title) for each in changed if each.state != State.SUCCEEDED]:
        more = [f"And {len(problems) - _NAMED:,} more."] if len(problems) > _NAMED else []
        heading = "Not every sale was written back to Shopify. Those cards stay off the listings meanwhile."
        raise CardsyncError("\n".join([heading, *problems[:_NAMED], *more]))
    return len(changed)


def preview_write_back(job: Job[Client]) -> list[str]:
    """A sentence for each change that a real run would write. It only reads, at Shopify and in the ledger."""
    if not job.inventory.writes_back:
        return []
    waiting: list[tuple[Hold, Adjustment]] = []
    with job.stores.stock.transaction() as db:
        update_holds(job)
        for stores in (Stores(job.ledger, name) for name in _sellers(job)):
            for each in write_backs.unbooked(stores):
                command = stores.commands.find(each.command_id)
                if command is None or command.state in (State.PENDING, State.DEFERRED):
                    waiting.append((each.hold, each.adjustment))
            waiting += [(hold, due) for hold in stores.stock.with_due_adjustments() for due in write_backs.ready(hold)]
        db.rollback()
    lines = []
    with _shop(job) as shop:
        assert shop
        for hold, adjustment in waiting:
            what = f"the {adjustment.reason} of {hold.sku!r} on the order {hold.order_id!r} ({hold.account})"
            try:
                lines.append(f"Would write to Shopify {_in_words(shop.place(hold, adjustment).moves)}, for {what}.")
            except NoPlace as error:
                lines.append(f"Could not write to Shopify {what}, since {error}.")
    return lines


class _Shop:
    """Chooses the variants and locations for each adjustment."""

    def __init__(self, job: Job[Client], client: ShopifyClient, source: InventorySource) -> None:
        self.client, self.variants = client, VariantIndex(job)
        self._job = job
        self._source = source

    def place(self, hold: Hold, adjustment: Adjustment) -> Placement:
        reader = self._reader
        if adjustment.change > 0:
            earlier = self._earlier_moves(hold)
            chosen = {location.id for location in reader.locations}
            if placement := adjust.put_back(
                [each for each in earlier if each.location_id in chosen], adjustment.change
            ):
                return placement
        return adjust.place(reader.some(self.variants.ids(hold.sku, sold_at(hold))), adjustment.change)

    def _earlier_moves(self, hold: Hold) -> list[Move]:
        journal = Journal(Stores(self._job.ledger, hold.account), self._job.files)
        moves: list[Move] = []
        for adjustment in hold.adjustments:
            if adjustment.command_id is None or adjustment.booked_by != BookedBy.WRITE_BACK:
                continue
            if placed := journal.read(WriteBackPlaced, write_back_key(adjustment.command_id)):
                moves += placed.moves
        return moves

    @cached_property
    def _reader(self) -> StockReader:
        self.client.require_scopes(write=True)
        return StockReader.open(self.client, self._source)


class _AdjustStock(Action[Any]):
    # The key is in the body, and not in a header.
    KEYED: ClassVar[bool] = False

    id: str
    order_id: str
    sku: str
    change: int
    reason: str

    @classmethod
    def of(cls, write_back: WriteBack) -> "_AdjustStock":
        hold, adjustment = write_back.hold, write_back.adjustment
        about = {"order_id": hold.order_id, "sku": hold.sku, "change": adjustment.change, "reason": adjustment.reason}
        return cls.model_validate({"id": write_back.command_id, "action": WRITE_BACK, **about})

    @property
    def order(self) -> str:
        return self.order_id

    def receipt(self, client: ShopifyClient, response: Response) -> Receipt:
        return Receipt(facts={"id": adjust.adjustment_id(client, response)})


class _Dispatch(Dispatch):
    """Sends one write-back. Its locations are chosen anew for each send, until an attempt may have run."""

    def __init__(self, job: Job[Client], lease: Lease, command: Command, shop: _Shop, write_back: WriteBack) -> None:
        super().__init__(job, lease, command, _AdjustStock.of(write_back), shop.client)
        self._journal = Journal(job.stores, job.files)
        self._shop = shop
        self._write_back = write_back
        self._note: WriteBackPlaced | None = None

    def advance(self) -> None:
        self.recover_from_journal()
        command = self.command
        if command.under_review or (command.not_before and command.not_before > self._job.clock.now()):
            return
        if command.confirmed_not_run:
            self.restart_expired_key()
        self._place_and_send()
        if self.command.generation > command.generation:
            self._place_and_send()

    def _place_and_send(self) -> None:
        key = write_back_key(self.command.command_id)
        self._note = self._journal.read(WriteBackPlaced, key) if self._in_doubt else None
        if self._note is None and not (self._in_doubt and self.command.request):
            try:
                self._note = self._placed()
            except NoPlace as error:
                state = State.UNKNOWN if self._in_doubt else State.FAILED
                self._enter(state, f"Shopify has no count for it to change, since {error}. {self._effect()}")
                return
        self.send()

    def _placed(self) -> WriteBackPlaced:
        hold, adjustment = self._write_back.hold, self._write_back.adjustment
        placement = self._shop.place(hold, adjustment)
        if placement.short and not self._in_doubt:
            report_shortfall(self._job, hold, placement.short)
        reference, place = adjust.reference(hold.account, hold.order_id), hold.adjustments.index(adjustment)
        note = WriteBackPlaced(hold.order_id, hold.sku, adjustment, place, reference, placement.moves)
        self._lease.confirm()
        self._journal.record(note)
        return note

    def _request(self) -> Request:
        if self._note is None:
            return super()._request()
        return adjust.adjust_request(self._shop.client, self._note.moves, self._note.reference, self.command.key)

    def _refused(self, attempt: Attempt) -> None:
        if not (attempt.api_error and attempt.api_error.code == PREVIOUS_ATTEMPT_FAILED):
            super()._refused(attempt)
            return
        # Shopify says that nothing ran under this key, and asks for a new one.
        generation, action = self.command.generation + 1, self.action
        key = derive_key(self._job.account.vendor, action.action, action.order, action.id, generation)
        self._in_doubt = False
        self._enter(State.PENDING, attempt.cause, key=key, generation=generation, first_sent_at=None, request=None)

    def _effect(self) -> str:
        if not (self._in_doubt and self._note):
            return super()._effect()
        return (
            f"{super()._effect()} If it did, the adjustment history of {self._note.sku!r} at Shopify shows "
            f"{_in_words(self._note.moves)} for {self._note.reference}."
        )


def _send_all(job: Job[Client], lease: Lease, shop: _Shop) -> list[Command]:
    """Return the commands that this run did something about. Booking one adjustment may make the next one ready."""
    seen, changed = set[str](), list[Command]()
    while True:
        with job.stores.stock.transaction():
            write_backs.issue_what_is_due(job)
            waiting = [(each, command) for each, command in _with_commands(job) if each.command_id not in seen]
        if not waiting:
            return changed
        for each, command in waiting:
            seen.add(each.command_id)
            dispatch = _Dispatch(job, lease, command, shop, each)
            if command.state in OPEN:
                with suppress(ChangedMeanwhile):
                    dispatch.advance()
            after = dispatch.command
            if after.state == State.SUCCEEDED:
                write_backs.book(job.stores, Journal(job.stores, job.files), each, after.updated_at)
            if dispatch.attempted or (after.state, after.detail) != (command.state, command.detail):
                changed.append(after)


def _turn_off(job: Job[Client]) -> None:
    """Give unsent write-backs to the till's files, and leave any that may have been sent for a person to settle."""
    for each, command in _with_commands(job):
        if command.state in OPEN and (recovered := forgotten_send(job, command, _AdjustStock.of(each))):
            assert recovered.first_sent_at
            with job.write():
                job.stores.commands.save(command, replace(recovered, run_id=job.run_id))
                job.stores.commands.add_attempt(recovered, recovered.first_sent_at)
        else:
            write_backs.hand_to_the_till(job, each)


def _with_commands(job: Job[Client]) -> list[tuple[WriteBack, Command]]:
    """Each unbooked write-back and its command, which is committed with its key if it is new."""
    store = job.stores.commands
    with job.stores.stock.transaction():
        waiting = {each.command_id: each for each in write_backs.unbooked(job.stores)}
        known = {command.command_id for command in store.with_ids(list(waiting))}
        store.add([new_command(job, _AdjustStock.of(each)) for name, each in waiting.items() if name not in known])
        return [(waiting[command.command_id], command) for command in store.with_ids(list(waiting))]


@contextmanager
def _shop(job: Job[Client], opened: ShopifyClient | None = None) -> Iterator[_Shop | None]:
    source = job.account.inventory
    if source and source.write_back:
        with nullcontext(opened) if opened else open_shop(source, job.connections, job.clock, job.ledger) as client:
            yield _Shop(job, client, source)
    else:
        yield None


def _sellers(job: Job[Client]) -> list[str]:
    return [name for name, account in job.inventory.accounts.items() if isinstance(account, Account)]


def _in_words(moves: Sequence[Move]) -> str:
    return " and ".join(f"{move.delta:+d} at {move.location}" for move in moves)
