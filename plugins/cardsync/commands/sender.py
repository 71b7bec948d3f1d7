"""Sends an account's open commands in their order, under its lease."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.commands.dispatch import ChangedMeanwhile, Dispatch
from cardsync.commands.look_up import look_up, needs_look_up
from cardsync.commands.rows import as_action
from cardsync.errors import CardsyncError, RetryLater, TemporaryError
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.commands import OPEN, State
from cardsync.orders.ingest import read_order
from cardsync.orders.lookup import StoredOrders
from cardsync.stock.tracking import Tracker
from cardsync.vendors.action import Effect
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

# When this many commands in a row get no answer, the vendor is down, and the rest are better left pending.
_OUTAGE = 3


def send_commands(job: Job[Client], only: Collection[str] | None = None) -> None:
    """Send the open commands or, with `only`, those with these ids and any that must go before them."""
    if not job.stores.commands.any_open():
        return
    job.require_current_settings()
    with sending(job) as lease:
        verify_identity(job)
        dispatches = _open_dispatches(job, lease, only)
        _work_through(job, dispatches)
        _work_through(job, _left_behind_by_an_outage(dispatches))
        _look_up_the_unclear(job, dispatches)
        _dismiss_replaced_shipments(job, dispatches)


@contextmanager
def sending(job: Job[Client], *, to_shopify: bool = False) -> Iterator[Lease]:
    """Take the lease on the account's commands, and mark as unknown any that a dead run left in flight.

    Those that go to Shopify have a lease of their own, so that no sale waits behind a hundred shipments.
    """
    store = job.stores.commands
    with job.lease("write_backs" if to_shopify else "commands") as lease:
        with lease.write():
            # We hold the lease, so whoever sent these is gone.
            for command in store.with_state(State.IN_FLIGHT):
                if command.goes_to_shopify == to_shopify:
                    detail = "A run stopped while sending it, so it may have taken effect."
                    store.save(command, command.entering(State.UNKNOWN, detail, job.clock.now()))
        yield lease


def _open_dispatches(job: Job[Client], lease: Lease, only: Collection[str] | None) -> list[Dispatch]:
    dispatches = [
        Dispatch(job, lease, command, as_action(job.account, command.body), job.client)
        for command in job.stores.commands.with_state(*OPEN)
        if not command.goes_to_shopify
    ]
    if only is None:
        return dispatches
    last_asked_for = {each.action.queue: each.command.number for each in dispatches if each.action.id in only}
    chosen = []
    for each in dispatches:
        queue = each.action.queue
        must_go_first = queue and each.command.number < last_asked_for.get(queue, 0)
        if each.action.id in only or must_go_first:
            chosen.append(each)
    return chosen


def _work_through(job: Job[Client], dispatches: list[Dispatch]) -> None:
    orders = StoredOrders(job)
    blocked_queues: set[str | None] = set()
    unanswered = 0
    for dispatch in dispatches:
        queue = dispatch.action.queue
        is_first_try = dispatch.command.untried
        # An order must not ship while the refund before it is still open.
        if queue and queue in blocked_queues:
            continue
        with suppress(ChangedMeanwhile):
            _advance(job, dispatch, orders)
        if not dispatch.vendor_seems_down:
            unanswered = 0
        elif is_first_try:
            # Commands that went unanswered before don't count, or a few bad ones would stop the rest for ever.
            unanswered += 1
        if unanswered == _OUTAGE:
            raise TemporaryError(
                f"{job.client.title} isn't answering, so the remaining commands were not sent. The next run sends "
                f"them, and finishes those that were tried. The last was {dispatch.action.summary}: "
                f"{dispatch.command.detail}"
            )
        if dispatch.command.state in OPEN:
            blocked_queues.add(queue)
            continue
        if dispatch.attempted:
            _read_the_order(job, dispatch)
        _follow_the_order(job, dispatch)


def _left_behind_by_an_outage(dispatches: list[Dispatch]) -> list[Dispatch]:
    """The unsent commands that met an outage which has ended since, with those that wait behind them.

    A hundred shipments take half an hour. The few that fell in a short outage shouldn't wait for tomorrow's run.
    """
    answered = [each.command.number for each in dispatches if each.attempted and not each.vendor_seems_down]
    last_answered = max(answered, default=0)
    left = []
    their_queues = set()
    for each in dispatches:
        met_the_outage = each.vendor_seems_down and each.command.number < last_answered
        if met_the_outage and each.command.state == State.PENDING:
            left.append(each)
            their_queues.add(each.action.queue)
        elif each.action.queue and each.action.queue in their_queues:
            left.append(each)
    return left


def _advance(job: Job[Client], dispatch: Dispatch, orders: StoredOrders) -> None:
    dispatch.recover_from_journal()
    command = dispatch.command
    if command.not_before and command.not_before > job.clock.now():
        return
    if needs_look_up(job.client, command):
        found = look_up(job.client, command, dispatch.action, orders)
        if found:
            dispatch.commit(found)
            return
        dispatch.treat_expired_key_as_unsent()
    dispatch.send()


def _look_up_the_unclear(job: Job[Client], dispatches: list[Dispatch]) -> None:
    """Look in the order list for each command whose resend was refused, or that can't be resent for ever."""
    orders = StoredOrders(job)
    vendor_forgets_keys = bool(job.client.KEY_LIFE)
    for dispatch in dispatches:
        command = dispatch.command
        went_unanswered = dispatch.attempted and command.in_doubt
        if not (dispatch.refused_in_doubt or (went_unanswered and vendor_forgets_keys)):
            continue
        found = look_up(job.client, command, dispatch.action, orders)
        if found is None:
            continue
        # The vendor has said that the command failed. Only finding its order in the list outweighs that.
        if not command.in_doubt and found.state != State.SUCCEEDED:
            continue
        with suppress(ChangedMeanwhile):
            dispatch.commit(found)


def _dismiss_replaced_shipments(job: Job[Client], dispatches: list[Dispatch]) -> None:
    """A shipment was refused, and staff have packed the order again and shipped it. Nothing is left to do about it."""
    succeeded = [each.command for each in dispatches if each.command.state == State.SUCCEEDED]
    shipped_by = {each.order_id: each.command_id for each in succeeded if each.effect == Effect.SHIPPED}
    if not shipped_by:
        return
    for command in job.stores.commands.with_state(State.FAILED):
        if command.effect == Effect.SHIPPED and command.order_id in shipped_by:
            detail = f"The command {shipped_by[command.order_id]!r} has shipped its order. {command.detail}"
            job.stores.commands.save(command, command.entering(State.DISMISSED, detail, job.clock.now()))


def _read_the_order(job: Job[Client], dispatch: Dispatch) -> None:
    """Store the order as it is now. A success may have been a replay, and a refusal often means that it has changed."""
    if dispatch.command.order_id:
        try:
            read_order(job, dispatch.command.order_id)
        except LedgerUnavailable:
            raise
        except (CardsyncError, RetryLater) as error:
            log.warning("The next reconciliation will read the command's order. %s", error)


def _follow_the_order(job: Job[Client], dispatch: Dispatch) -> None:
    """Take a refunded card off the pick list at once. An order without holds waits for the run that gives it some."""
    order_id = dispatch.command.order_id
    if order_id and job.stores.stock.of_orders([order_id]):
        Tracker(job, job.name, job.account).follow([order_id])
