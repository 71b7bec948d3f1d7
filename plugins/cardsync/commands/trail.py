"""Notes, kept outside the ledger, of the two kinds of send that a restored ledger could not work out again.

A derived key covers a first send, and the order list covers most sends at a vendor that forgets keys. That leaves
a key that a person's reissue made, and a command that the order list can't show.
"""

from datetime import datetime
from functools import cached_property
from typing import Any

import msgspec

from cardsync.accounts.job import Job
from cardsync.commands.command import Command, derive_key
from cardsync.errors import CardsyncError
from cardsync.vendors.action import Action
from cardsync.vendors.client import Client


class Note(msgspec.Struct, frozen=True):
    key: str
    generation: int
    sent_at: datetime


class Trail:
    def __init__(self, job: Job[Client]) -> None:
        self._job, self._folder = job, f"{job.name}/sent"

    def leave(self, command: Command, action: Action[Any], now: datetime) -> None:
        if command.generation or (self._job.client.KEY_LIFE and action.EFFECT is None):
            self._job.files.write(self._name(action), msgspec.json.encode(Note(command.key, command.generation, now)))

    def forgotten(self, command: Command, action: Action[Any]) -> Note | None:
        """A send of this command that the ledger doesn't know about."""
        if not self._names or (name := self._name(action)) not in self._names:
            return None
        try:
            note = msgspec.json.decode(self._job.files.read(name), type=Note)
        except msgspec.DecodeError:
            raise CardsyncError(
                f"{self._job.files.url(name)} is damaged. Check {action.id!r} at the vendor, and delete it."
            ) from None
        return None if command.created_at <= note.sent_at <= command.updated_at else note

    @cached_property
    def _names(self) -> set[str]:
        return set(self._job.files.names(self._folder))

    def _name(self, action: Action[Any]) -> str:
        first_key = derive_key(self._job.account.vendor, action.action, action.order, action.id, 0)
        return f"{self._folder}/{first_key}.json"
