"""Commits each new command, with its key, before anything is sent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from cardsync.accounts.identity import verify_identity
from cardsync.accounts.job import Job
from cardsync.commands.keys import derive_key
from cardsync.commands.live_order import as_seen
from cardsync.commands.rewritten_ids import IdIndex
from cardsync.commands.rows import ParsedCommands, body_of, fingerprint
from cardsync.ledger.stores.commands import OPEN, Command, CommandSummary, OrderSeen, State
from cardsync.vendors.action import Action
from cardsync.vendors.client import Client


@dataclass(frozen=True)
class Recorded:
    keys: dict[str, str]
    """The key of each command that is still to be sent, by its id."""
    refused: dict[str, str]
    old_failures: list[str]
    """Listed again though they failed before. They are not resent."""
    changed: list[Command]
    """The commands that are new or corrected."""


def record(job: Job[Client], rows: ParsedCommands, *, dry_run: bool = False) -> Recorded:
    """Store the rows that are new or corrected. A file may list a command any number of times, and it is sent once."""
    recorded = Recorded(keys={}, refused=dict(rows.refused), old_failures=[], changed=[])
    if not rows.actions:
        return recorded
    job.require_current_settings()
    # A known account records even while its vendor is down. The sender checks the connection again.
    if not job.stores.accounts.find():
        verify_identity(job)
    store = job.stores.commands
    with job.write():
        known = {each.command_id: each for each in store.with_ids([action.id for action in rows.actions])}
        repeats = _Repeats(job, [action for action in rows.actions if action.id not in known])
        order_ids = [action.order for action in rows.actions if action.order and action.needs_live_order]
        seen = {order.order_id: as_seen(order) for order in job.stores.orders.with_lines(order_ids)}
        for action in rows.actions:
            order_seen = seen.get(action.order or "")
            old = known.get(action.id)
            if old is None:
                command = repeats.stop_if_repeated(action, new_command(job, action, order_seen=order_seen))
                recorded.changed.append(command)
            elif old.fingerprint == fingerprint(action):
                # The row is still in the file from an earlier run.
                command = old
                if old.state == State.FAILED:
                    recorded.old_failures.append(action.id)
            elif old.state == State.FAILED and old.key_free and old.action == action.action:
                # The vendor refused it and left its key unused, and someone has corrected the row.
                corrected = new_command(job, action, old.generation, order_seen)
                command = replace(corrected, number=old.number, created_at=old.created_at)
                recorded.changed.append(command)
                if not dry_run:
                    store.save(old, command)
            else:
                recorded.refused[repr(action.id)] = (
                    f"the id was already used for other contents ({old.action}, now {old.state}). If the row was "
                    "edited, or changed by a spreadsheet, put it back or delete it. A new command needs its own id"
                )
                continue
            if command.state in OPEN:
                recorded.keys[action.id] = command.key
        if not dry_run:
            store.add([command for command in recorded.changed if command.command_id not in known])
    return recorded


def new_command(
    job: Job[Client], action: Action[Any], generation: int = 0, order_seen: OrderSeen | None = None
) -> Command:
    now = job.clock.now()
    return Command(
        account=job.name,
        command_id=action.id,
        action=action.action,
        key=derive_key(job.account.vendor, action.action, action.order, action.id, generation),
        generation=generation,
        fingerprint=fingerprint(action),
        body=body_of(action),
        order_id=action.order,
        effect=action.EFFECT,
        amount_cents=action.amount_cents,
        restock=action.stock_effect,
        order_seen=order_seen,
        run_id=job.run_id,
        created_at=now,
        updated_at=now,
    )


class _Group(NamedTuple):
    """What two commands must share for one to be a repeat of the other."""

    action: str
    order_id: str | None
    amount_cents: int | None


class _Repeats:
    """Recognises a new row as an earlier command whose id a spreadsheet rewrote."""

    def __init__(self, job: Job[Client], new: Sequence[Action[Any]]) -> None:
        self._without_order = {action.action for action in new if not action.order}
        self._fingerprints: dict[str, str] = {}
        self._unindexed: dict[_Group, list[str]] = defaultdict(list)
        self._indexes: dict[_Group, IdIndex] = defaultdict(IdIndex)
        orders = list({action.order for action in new if action.order})
        for earlier in job.stores.commands.summaries(orders, list(self._without_order)):
            self._remember(earlier)

    def stop_if_repeated(self, action: Action[Any], command: Command) -> Command:
        """Return the command, marked as failed if it seems to repeat another. Only a person's reissue then sends it."""
        original = self._original(action, command)
        self._remember(command)
        if original is None:
            return command
        detail = (
            f"Not sent, because it looks like the command {original!r} with an id that a spreadsheet has rewritten. "
            "If it is the same command, dismiss this one. Reissue it only if it really is a second command."
        )
        return command.entering(State.FAILED, detail, command.created_at)

    def _original(self, action: Action[Any], command: Command) -> str | None:
        group = self._group(command)
        if group not in self._unindexed:
            return None
        # Most commands are alone in their group, so ids are only indexed when a second one comes.
        while self._unindexed[group]:
            self._indexes[group].add(self._unindexed[group].pop())
        for other in self._indexes[group].like(action.id):
            # The same order and amount are enough, since the spreadsheet may have changed a tracking number too.
            if action.order:
                return other
            # With no order to go by, all but the id must be the same.
            under_the_other_id = action.model_copy(update={"id": other})
            if fingerprint(under_the_other_id) == self._fingerprints[other]:
                return other
        return None

    def _remember(self, command: Command | CommandSummary) -> None:
        self._fingerprints[command.command_id] = command.fingerprint
        self._unindexed[self._group(command)].append(command.command_id)

    def _group(self, command: Command | CommandSummary) -> _Group:
        # A command that places an order is given that order's id once it has succeeded.
        order_id = None if command.action in self._without_order else command.order_id
        return _Group(command.action, order_id, command.amount_cents)
