"""Notes each send of a command in the journal, and looks there for a send that a restored ledger has forgotten.

A restored ledger derives a command's first key again, which is usually enough to stop a second payment. It isn't if a
person's reissue gave the command another key, or if the vendor has forgotten the key since.
"""

from datetime import datetime
from typing import Any

from cardsync.accounts.job import Job
from cardsync.accounts.journal import CommandSent, DamagedEntry, Journal, Refunded
from cardsync.commands.keys import derive_key
from cardsync.errors import CardsyncError
from cardsync.ledger.stores.commands import REFUNDING, Command, State
from cardsync.vendors.action import Action
from cardsync.vendors.client import Client


def note_send(job: Job[Client], command: Command, action: Action[Any], now: datetime) -> None:
    entry = CommandSent(_first_key(job, action), command.key, command.generation, now)
    Journal(job.stores, job.files).write(entry)


def note_refund(journal: Journal, command: Command) -> None:
    """Journal a refund or a cancellation that has succeeded. Call it in the transaction that stores its state."""
    if command.effect in REFUNDING and command.state == State.SUCCEEDED:
        journal.record(Refunded(command))


def forgotten_send(job: Job[Client], command: Command, action: Action[Any]) -> Command | None:
    """The command with the key and time of a send that the ledger doesn't know about, if there was one."""
    try:
        entry = Journal(job.stores, job.files).read(CommandSent, _first_key(job, action))
    except DamagedEntry as damaged:
        raise CardsyncError(
            f"{damaged.url}, the note that {action.id!r} was sent, is damaged, so no more commands were "
            f"sent. Check that command at {job.client.title}, and then delete the file."
        ) from None
    if entry is None or job.stores.commands.has_attempt(action.id, entry.sent_key, entry.sent_at):
        return None
    sent = {"key": entry.sent_key, "generation": entry.generation, "first_sent_at": entry.sent_at}
    detail = "It may have been sent before the ledger was restored, or before a run stopped."
    # What a person confirmed before the backup doesn't cover a send after it.
    return command.entering(State.UNKNOWN, detail, job.clock.now(), confirmed_not_run=False, **sent)


def _first_key(job: Job[Client], action: Action[Any]) -> str:
    return derive_key(job.account.vendor, action.action, action.order, action.id, 0)
