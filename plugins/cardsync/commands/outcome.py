"""How a run of commands ended."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from cardsync.accounts.job import Job
from cardsync.commands.command import OPEN, Command, State, load_commands
from cardsync.ledger.tables import commands
from cardsync.vendors.client import Client


@dataclass(frozen=True)
class Outcome:
    commands: list[Command]
    """Those that this run worked on, and all that are still open."""

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(command.state for command in self.commands))

    @property
    def problems(self) -> list[str]:
        return [
            f"{command.action} {command.command_id!r} is {command.state}. {command.detail}"
            for command in self.commands
            if command.state in (State.FAILED, State.UNKNOWN) or (command.state == State.PENDING and command.was_tried)
        ]

    @property
    def resume_at(self) -> datetime | None:
        return min((command.not_before for command in self.commands if command.not_before), default=None)


def outcome(job: Job[Client]) -> Outcome:
    with job.ledger.read() as db:
        return Outcome(load_commands(db, job.name, commands.c.state.in_(OPEN) | (commands.c.run_id == job.run_id)))
