"""One command, for people's own DAGs."""

from collections.abc import Mapping
from typing import Any

from cardsync.accounts.job import Job
from cardsync.commands.outcome import describe
from cardsync.commands.record import record
from cardsync.commands.rows import read_rows
from cardsync.commands.sender import send_commands
from cardsync.errors import CardsyncError, RetryLater, TemporaryError
from cardsync.ledger.stores.commands import OPEN, State
from cardsync.vendors.client import Client


def send_one(job: Job[Client], row: Mapping[str, Any]) -> dict[str, Any]:
    """Return the command's id, key and receipt once it has succeeded, now or in an earlier call."""
    rows = read_rows(job.account, [row])
    refused = record(job, rows).refused
    if refused:
        raise CardsyncError(f"The command was refused, and nothing was sent: {', '.join(refused.values())}.")
    command_id = rows.actions[0].id
    send_commands(job, only=[command_id])
    [command] = job.stores.commands.with_ids([command_id])
    if command.state == State.SUCCEEDED:
        return {"id": command_id, "key": command.key, **(command.receipt or {})}
    if command.not_before:
        raise RetryLater(command.not_before, command.detail.removesuffix("."))
    if command.state in OPEN:
        raise TemporaryError(describe(command, job.client.title))
    raise CardsyncError(describe(command, job.client.title))
