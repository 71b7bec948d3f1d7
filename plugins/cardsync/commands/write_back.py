"""Sends an inventory's due adjustments to Shopify, each as a command of the account that made the sale."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal, WriteBackPlaced, write_back_key
from cardsync.commands import reserves
from cardsync.commands.dispatch import ChangedMeanwhile
from cardsync.commands.outcome import describe
from cardsync.commands.record import new_command
from cardsync.commands.sender import sending
from cardsync.commands.sends import forgotten_send
from cardsync.commands.shop import Shop, ShopAction, ShopDispatch, in_words
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import OPEN, RESERVE, WRITE_BACK, Command, State
from cardsync.ledger.stores.stock import REMAKE, Adjustment, Hold
from cardsync.settings.account import Account
from cardsync.shopify import adjust
from cardsync.shopify.adjust import NoPlace
from cardsync.shopify.client import ShopifyClient
from cardsync.shopify.rules import NO_SUCH_ITEM, PREVIOUS_ATTEMPT_FAILED
from cardsync.shopify.source import open_shop
from cardsync.stock import write_backs
from cardsync.stock.holes import ask_for_a_count, explain_hole_before_a_return
from cardsync.stock.lines import never_existed
from cardsync.stock.orders import job_of
from cardsync.stock.oversells import report_shortfall
from cardsync.stock.replay import as_if_caught_up, catch_up, replay_journal
from cardsync.stock.reserves import open_reserves, reserved_lines
from cardsync.stock.write_backs import WriteBack
from cardsync.transport.messages import Request
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

_MOST_PROBLEMS_NAMED = 20
_SALES_ARE_BEHIND = "Not every sale was written back to Shopify. Those cards stay off the listings meanwhile."
_RESERVES_ARE_BEHIND = "Shopify's reserved counts are not up to date. Don't count the stock until a run is green."


def write_back(job: Job[Client], client: ShopifyClient | None = None) -> int:
    """Send what is due on every account of the inventory, and count what Shopify acknowledged.

    Afterwards, raise if a command failed or was left open in this run. Where write-back has been turned off, nothing
    is sent, and what was waiting is given to the till's files. Without a `client`, one is opened for this call.
    """
    if not (job.inventory.writes_back or any(_has_leftovers(Stores(job.ledger, name)) for name in _sellers(job))):
        return 0
    catch_up(job)
    with _shop(job, client) as shop:
        if shop is None:
            _turn_off_everywhere(job)
            return 0
        if not shop.variants.exists:
            log.info("Nothing is written back until a sync has read the shop.")
            return 0
        run = _Run(job, shop)
        run.send_everything()
    _require_success(run.to_report)
    return len(run.to_report)


def _require_success(commands: list[Command]) -> None:
    left = [each for each in commands if each.state != State.SUCCEEDED]
    if not left:
        return
    # Staff read the orders before a stock count, and a green run tells them that they may begin.
    lines = [_RESERVES_ARE_BEHIND if all(each.action == RESERVE for each in left) else _SALES_ARE_BEHIND]
    problems = [describe(each, ShopifyClient.title) for each in left]
    lines += problems[:_MOST_PROBLEMS_NAMED]
    if len(problems) > _MOST_PROBLEMS_NAMED:
        lines.append(f"And {len(problems) - _MOST_PROBLEMS_NAMED:,} more.")
    raise CardsyncError("\n".join(lines))


def preview_write_back(job: Job[Client]) -> list[str]:
    """A sentence for each change that a real run would write. It only reads, at Shopify and in the ledger."""
    if not job.inventory.writes_back:
        return []
    waiting: list[tuple[Hold, Adjustment]] = []
    with as_if_caught_up(job):
        for name in _sellers(job):
            stores = Stores(job.ledger, name)
            for each in write_backs.unbooked(stores):
                command = stores.commands.find(each.command_id)
                if command is None or command.state in (State.PENDING, State.DEFERRED):
                    waiting.append((each.hold, each.adjustment))
            for hold in stores.stock.with_due_adjustments():
                waiting += [(hold, due) for due in write_backs.ready(hold)]
    lines = []
    with _shop(job) as shop:
        assert shop
        for hold, adjustment in waiting:
            what = f"the {adjustment.reason} of {hold.sku!r} on the order {hold.order_id!r} ({hold.account})"
            try:
                placement = shop.place(hold, adjustment.change)
                lines.append(f"Would write to Shopify {in_words(placement.moves)}, for {what}.")
            except NoPlace as error:
                lines.append(f"Could not write to Shopify {what}, since {error}.")
    return lines


class _AdjustStock(ShopAction):
    reason: str

    @classmethod
    def of(cls, write_back: WriteBack) -> "_AdjustStock":
        hold = write_back.hold
        adjustment = write_back.adjustment
        about = {"order_id": hold.order_id, "sku": hold.sku, "change": adjustment.change, "reason": adjustment.reason}
        return cls.model_validate({"id": write_back.command_id, "action": WRITE_BACK, **about})


class _Dispatch(ShopDispatch):
    """Sends one write-back. Its locations are chosen anew for each send, until an attempt may have run."""

    # The product may have been deleted and made again just after its variant was looked up.
    TRY_AGAIN_ON = (PREVIOUS_ATTEMPT_FAILED, NO_SUCH_ITEM)

    def __init__(self, job: Job[Client], lease: Lease, command: Command, shop: Shop, write_back: WriteBack) -> None:
        super().__init__(job, lease, command, _AdjustStock.of(write_back), shop.client)
        self._journal = Journal(job.stores, job.files)
        self._shop = shop
        self._write_back = write_back
        self._note: WriteBackPlaced | None = None

    def send(self) -> None:
        key = write_back_key(self.command.command_id)
        # Shopify may have taken the card off one location already, so a resend must not choose another.
        self._note = self._journal.read(WriteBackPlaced, key) if self._in_doubt else None
        if self._note is None and not (self._in_doubt and self.command.request):
            try:
                self._note = self._placed()
            except NoPlace as error:
                # Staff may now change the count by hand.
                self._issue()
                state = State.UNKNOWN if self._in_doubt else State.FAILED
                self._enter(state, f"Shopify has no count for it to change, since {error}. {self._effect()}")
                return
        if self._note and not self._note.moves:
            self._enter(State.SUCCEEDED, "Shopify's count had been put right already, so nothing was sent.")
            return
        super().send()

    def _placed(self) -> WriteBackPlaced:
        """Choose the variants and locations, and note the choice in the journal before anything is sent."""
        hold = self._write_back.hold
        adjustment = self._write_back.adjustment
        placement = self._shop.place(hold, adjustment.change)
        # A repeated sale's parcel may have left before the count, so the next snapshot weighs that.
        if placement.short and not self._in_doubt and adjustment.reason != REMAKE:
            report_shortfall(self._job, hold, adjustment, placement)
        if adjustment.change > 0 and not self._in_doubt:
            explain_hole_before_a_return(self._job, hold, placement.hole)
        if placement.change < adjustment.change:
            ask_for_a_count(self._job, hold)
        reference = adjust.reference(hold.account, hold.order_id)
        place = hold.adjustments.index(adjustment)
        issued = self._issue()
        left = placement.available + placement.change
        note = WriteBackPlaced(
            hold.order_id, hold.sku, issued, place, reference, placement.moves, never_existed(hold), left
        )
        self._lease.confirm()
        self._journal.record(note)
        return note

    def _issue(self) -> Adjustment:
        adjustment = self._write_back.adjustment
        # Shopify may have had it since an earlier attempt.
        if self._in_doubt and adjustment.issued_at:
            return adjustment
        return write_backs.issue(self._job.stores, self._write_back, self._job.clock.now())

    def _request(self) -> Request:
        if self._note is None:
            return super()._request()
        return adjust.adjust_request(self._shop.client, self._note.moves, self._note.reference, self.command.key)

    def _effect(self) -> str:
        if not (self._in_doubt and self._note):
            return super()._effect()
        return (
            f"{super()._effect()} If it did, the adjustment history of {self._note.sku!r} at Shopify shows "
            f"{in_words(self._note.moves)} for {self._note.reference}."
        )


class _Run:
    """One run's requests to Shopify. It tries each command once."""

    def __init__(self, job: Job[Client], shop: Shop) -> None:
        self._job = job
        self._shop = shop
        self._tried_commands: set[str] = set()
        self._tried_lines: set[str] = set()
        self.to_report: list[Command] = []
        """Each write-back that this run tried or changed, and each reserve command that it left open."""

    def send_everything(self) -> None:
        has_more = True
        while has_more:
            revision = self._job.stores.stock.revision()
            self._send_sales()
            if any(command.state in OPEN for command in self.to_report):
                # Shopify isn't answering, and the reserves would only wait for it too.
                return
            try:
                has_more = self._send_reserves(revision)
            except RetryLater as error:
                log.warning("The next run goes on with Shopify's reserves. %s", error)
                return

    def _send_sales(self) -> None:
        job = self._job
        for name in _sellers(job):
            stores = Stores(job.ledger, name)
            if write_backs.unbooked(stores) or stores.stock.with_due_adjustments():
                with job_of(job, name) as seller, sending(seller, to_shopify=True) as lease:
                    self.to_report += _send_all(seller, lease, self._shop, self._tried_commands)

    def _send_reserves(self, revision: int) -> bool:
        """A sale is more urgent, so this stops and returns True if the holds pass that revision."""
        job = self._job
        shop = self._shop
        for name in _sellers(job):
            stores = Stores(job.ledger, name)
            lines = reserved_lines(stores, job.clock.now())
            has_work = any(reserves.differs(line, shop) for line in lines)
            if not (has_work or _has_an_open_reserve_command(stores)):
                continue
            with job_of(job, name) as seller, sending(seller, to_shopify=True) as lease:
                # A worker may have been killed between the journal and the ledger while this one waited for the lease.
                replay_journal(seller)
                reserves.dismiss_outdated(seller)
                reserver = reserves.Reserver(seller, lease, shop)
                for line in reserved_lines(stores, job.clock.now()):
                    if line.reserve.line in self._tried_lines or not reserves.differs(line, shop):
                        continue
                    self._tried_lines.add(line.reserve.line)
                    if left_open := reserver.settle(line):
                        self.to_report.append(left_open)
                    if reserver.shop_seems_down:
                        return False
                    if job.stores.stock.revision() != revision:
                        return True
        return False


def _has_an_open_reserve_command(stores: Stores) -> bool:
    return any(command.action == RESERVE for command in stores.commands.with_state(*OPEN))


def _send_all(job: Job[Client], lease: Lease, shop: Shop, tried: set[str]) -> list[Command]:
    """Return the commands that this run did something about. Booking one adjustment may make the next one ready."""
    changed: list[Command] = []
    while True:
        with job.stores.stock.transaction():
            write_backs.give_ids_to_what_is_due(job)
            waiting = [(each, command) for each, command in _with_commands(job) if each.command_id not in tried]
        if not waiting:
            return changed
        for each, command in waiting:
            tried.add(each.command_id)
            command = _revived(job, shop, each, command)
            dispatch = _Dispatch(job, lease, command, shop, each)
            if command.state in OPEN:
                with suppress(ChangedMeanwhile):
                    dispatch.advance()
            after = dispatch.command
            if after.state == State.SUCCEEDED:
                write_backs.book(job.stores, Journal(job.stores, job.files), each, after.updated_at)
            has_news = after.state != command.state or after.detail != command.detail
            if dispatch.attempted or has_news:
                changed.append(after)


def _revived(job: Job[Client], shop: Shop, write_back: WriteBack, command: Command) -> Command:
    """A write-back that failed unsent, as its product had been deleted, is due again once that has been made anew."""
    failed_unsent = command.state == State.FAILED and command.first_sent_at is None
    if not (failed_unsent and shop.variants.was_made_after(write_back.hold.sku, command.updated_at)):
        return command
    pending = command.entering(State.PENDING, "", job.clock.now())
    return pending if job.stores.commands.save(command, pending) else command


def _turn_off_everywhere(job: Job[Client]) -> None:
    for name in _sellers(job):
        if _has_leftovers(Stores(job.ledger, name)):
            with job_of(job, name) as seller, sending(seller, to_shopify=True):
                _turn_off(seller)


def _turn_off(job: Job[Client]) -> None:
    """Give unsent write-backs to the till's files, and leave any that may have been sent for a person to settle."""
    for each, command in _with_commands(job):
        recovered = None
        if command.state in OPEN:
            recovered = forgotten_send(job, command, _AdjustStock.of(each))
        # It went out before the ledger was restored. A till file might take the same card off a second time.
        if recovered:
            assert recovered.first_sent_at
            with job.write():
                job.stores.commands.save(command, replace(recovered, run_id=job.run_id))
                job.stores.commands.add_attempt(recovered, recovered.first_sent_at)
        else:
            write_backs.hand_to_the_till(job, each)
    reserves.give_up(job)
    reserves.dismiss_outdated(job)


def _has_leftovers(stores: Stores) -> bool:
    return bool(write_backs.unbooked(stores) or open_reserves(stores))


def _with_commands(job: Job[Client]) -> list[tuple[WriteBack, Command]]:
    """Each unbooked write-back and its command, which is committed with its key if it is new."""
    store = job.stores.commands
    with job.stores.stock.transaction():
        waiting = {each.command_id: each for each in write_backs.unbooked(job.stores)}
        known = {command.command_id for command in store.with_ids(list(waiting))}
        store.add([new_command(job, _AdjustStock.of(each)) for name, each in waiting.items() if name not in known])
        return [(waiting[command.command_id], command) for command in store.with_ids(list(waiting))]


@contextmanager
def _shop(job: Job[Client], opened: ShopifyClient | None = None) -> Iterator[Shop | None]:
    """The shop to write to, or None if write-back is off."""
    source = job.account.inventory
    if source is None or not source.write_back:
        yield None
    elif opened:
        yield Shop(job, opened, source)
    else:
        with open_shop(source, job.connections, job.clock, job.ledger) as client:
            yield Shop(job, client, source)


def _sellers(job: Job[Client]) -> list[str]:
    return [name for name, account in job.inventory.accounts.items() if isinstance(account, Account)]
