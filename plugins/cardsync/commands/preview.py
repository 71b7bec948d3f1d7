"""Says what a run would do with each command. It reads from the vendor, and records and sends no command."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.commands.live_order import check_live_order
from cardsync.commands.look_up import look_up, needs_look_up
from cardsync.commands.outcome import describe, describe_earlier
from cardsync.commands.record import Recorded
from cardsync.commands.rows import as_action
from cardsync.commands.sends import forgotten_send
from cardsync.errors import RetryLater
from cardsync.ledger.stores.commands import OPEN, Command, State
from cardsync.orders.lookup import StoredOrders
from cardsync.vendors.action import Action, NotAllowed
from cardsync.vendors.client import Client


@dataclass(frozen=True)
class Preview:
    """Each command is in one of these, as a sentence under its id."""

    to_send: dict[str, str]
    problems: dict[str, str]
    """Those that would make the run red."""
    others: dict[str, str]
    """Those that would wait, or turn out to be done."""


def preview(job: Job[Client], recorded: Recorded, asked: Sequence[str] = ()) -> Preview:
    """What a run would do. `recorded` is from a dry run of `record`, and `asked` has the ids typed into the form."""
    result = Preview(to_send={}, problems={}, others={})
    store = job.stores.commands
    # A corrected command keeps its place, and new ones come last.
    waiting = [each for each in store.with_state(*OPEN) if not each.goes_to_shopify]
    commands = sorted([*waiting, *recorded.changed], key=lambda each: (not each.number, each.number))
    already_ended = set(asked) - {each.command_id for each in commands}
    for command in store.with_ids(list(already_ended)):
        group = result.others if command.state == State.SUCCEEDED else result.problems
        group[command.command_id] = describe_earlier(command, job.client.title)
    if commands:
        verify_identity(job)
        _go_through(job, commands, result)
    return result


def _go_through(job: Job[Client], commands: list[Command], result: Preview) -> None:
    orders = StoredOrders(job)
    ahead: dict[str | None, list[Action[Any]]] = defaultdict(list)
    blocked_queues: set[str | None] = set()
    for stored in commands:
        action = as_action(job.account, stored.body)
        command = stored
        if stored.state in OPEN:
            command = forgotten_send(job, stored, action) or stored
        if command.state in OPEN and action.queue and action.queue in blocked_queues:
            result.others[action.id] = f"Would wait behind an earlier command: {action.summary}."
            continue

        stopped = _stopped(job, command, action, orders, ahead[action.queue])
        if stopped:
            group = result.problems if stopped.state in (State.FAILED, State.UNKNOWN) else result.others
            group[action.id] = f"Would not be sent, and the run would say: {describe(stopped, job.client.title)}"
            if stopped.state in OPEN:
                blocked_queues.add(action.queue)
        elif command.in_doubt:
            result.to_send[action.id] = f"Would send again with the same key, as it may have run: {action.summary}."
        else:
            result.to_send[action.id] = f"Would send: {action.summary}."
            ahead[action.queue].append(action)


def _stopped(
    job: Job[Client], command: Command, action: Action[Any], orders: StoredOrders, ahead: Sequence[Action[Any]]
) -> Command | None:
    """The command as a run would leave it without sending it, or None if a run would send it."""
    now = job.clock.now()
    is_deferred = command.not_before is not None and command.not_before > now
    if command.state not in OPEN or is_deferred:
        return command
    if needs_look_up(job.client, command):
        found = look_up(job.client, command, action, orders)
        if found:
            return found
    try:
        if not command.in_doubt:
            action.check(job.client, ahead)
            if action.needs_live_order:
                check_live_order(job, command, action, ahead)
    except NotAllowed as error:
        return command.entering(State.FAILED, f"Not sent: {error}", now)
    except RetryLater as retry:
        return command.entering(State.DEFERRED, f"{retry.reason}.", now, not_before=retry.until)
    return None
