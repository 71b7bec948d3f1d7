"""Sends one command, records each attempt, and works out what the answers prove."""

import logging
from dataclasses import replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from cardsync.accounts.job import Job
from cardsync.commands.command import Command, State, entering
from cardsync.commands.rows import as_action
from cardsync.commands.trail import Trail
from cardsync.errors import CardsyncError, Later
from cardsync.ledger.leases import Lease
from cardsync.ledger.tables import attempts, commands
from cardsync.transport.loop import Attempt, GaveUp, Refusal, Witness
from cardsync.transport.messages import Call, UnexpectedReply
from cardsync.transport.rules import Meaning
from cardsync.vendors.action import NotAllowed, Receipt
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)

# Clocks differ and requests linger, so a key is not trusted in the last hour of its life.
KEY_MARGIN = timedelta(hours=1)

_CHANGE = commands.update().filter_by(
    number=sa.bindparam("its_number"), state=sa.bindparam("its_state"), key=sa.bindparam("its_key")
)
_NOTE_ATTEMPT = attempts.insert().returning(attempts.c.number)
_NOTE_ANSWER = attempts.update().filter_by(number=sa.bindparam("its_number"))


class Overruled(Exception):
    """A person decided about the command after this run loaded it."""


class KeyForgotten(CardsyncError):
    pass


class Delivery(Witness):
    def __init__(self, job: Job[Client], lease: Lease, trail: Trail, command: Command) -> None:
        self._job, self._lease, self._trail = job, lease, trail
        self.command, self.action = command, as_action(job.account, command.body)
        self._doubt = command.in_doubt
        self._attempt_number: int | None = None
        self._unsaved: Attempt | None = None

    @property
    def attempted(self) -> bool:
        return self._attempt_number is not None

    def recall(self) -> None:
        """Take up a send that the ledger has forgotten, with the key and the time that it had."""
        if note := self._trail.forgotten(self.command, self.action):
            self._doubt = True
            sent = {"key": note.key, "generation": note.generation, "first_sent_at": note.sent_at}
            self.enter(State.UNKNOWN, "It was sent before the ledger was restored.", created_at=note.sent_at, **sent)

    def key_is_fading(self) -> bool:
        """Whether a resend now could run a second time, because the vendor has forgotten the key."""
        life, sent_at = self._job.client.KEY_LIFE, self.command.first_sent_at
        return bool(self._doubt and life and sent_at and self._job.clock.now() - sent_at >= life - KEY_MARGIN)

    def start_afresh(self) -> None:
        """The order list has shown that no earlier attempt ran, so the key's life starts with the next."""
        self.command = replace(self.command, first_sent_at=None)

    def send(self) -> None:
        """Leave the command in the state that the vendor's answers prove. Raise what concerns every command."""
        client = self._job.client
        try:
            if not self._doubt:
                self.action.admit(client)
            reply = client.transport.send(self._call(), self)
            self.conclude(self.action.receipt(client, reply))
        except NotAllowed as refusal:
            self.enter(State.FAILED, f"Not sent: {refusal}")
        except Refusal as refusal:
            self._refused(refusal)
        except Later as later:
            self.enter(State.UNKNOWN if self._doubt else State.DEFERRED, later.reason, not_before=later.until)
        except (GaveUp, UnexpectedReply, KeyForgotten) as error:
            self.enter(State.UNKNOWN if self._doubt else State.PENDING, str(error))
            if isinstance(error, GaveUp):
                raise

    def before(self, call: Call) -> None:
        if self.key_is_fading():
            raise KeyForgotten("The vendor may have forgotten the key, so the next run looks the order up first.")
        now, command = self._job.clock.now(), self.command
        request = {"method": call.method, "path": call.path, "body": call.body and call.body.decode()}
        # A key's life starts with the first attempt that may have run.
        first_sent_at = command.first_sent_at if self._doubt and command.first_sent_at else now
        values = {"request": request, "first_sent_at": first_sent_at, "vouched": False}
        attempt = {"account": command.account, "command_id": command.command_id, "key": command.key}
        if first_sent_at == now:
            self._trail.leave(command, self.action, now)
        with self._lease.write() as db:
            self._change(db, entering(State.IN_FLIGHT, "", now) | values)
            self._attempt_number = db.scalar(_NOTE_ATTEMPT, attempt | {"run_id": self._job.run_id, "sent_at": now})

    def after(self, attempt: Attempt) -> None:
        # Even a 2xx stays in doubt until its body has been read: it may be a proxy's page.
        self._doubt |= attempt.meaning in (Meaning.UNANSWERED, Meaning.RUNNING, Meaning.REVIEW, Meaning.DONE)
        self._unsaved = attempt
        if attempt.meaning is not Meaning.DONE:
            with self._lease.write() as db:
                self._change(db, {})

    def conclude(self, receipt: Receipt, detail: str = "") -> None:
        state = State.FAILED if receipt.failure else State.SUCCEEDED
        order_id = self.command.order_id or next(iter(receipt.order_ids), None)
        facts = {"order_ids": list(receipt.order_ids), **receipt.facts}
        self.enter(state, receipt.failure or detail, receipt=facts, order_id=order_id, under_review=False)

    def enter(self, state: State, detail: str, **values: object) -> None:
        with self._lease.write() as db:
            self._change(db, entering(state, detail, self._job.clock.now()) | values)
        level = logging.INFO if state == State.SUCCEEDED else logging.WARNING
        log.log(
            level,
            "%s %r, key %s: %s. %s",
            self.command.action,
            self.command.command_id,
            self.command.key,
            state,
            detail,
        )

    def _call(self) -> Call:
        saved = self.command.request
        if saved:
            call = Call(saved["method"], saved["path"], body=saved["body"] and saved["body"].encode())
        else:
            call = self.action.call(self._job.client)
        return replace(call, key=self.command.key if self.action.KEYED else None)

    def _refused(self, refusal: Refusal) -> None:
        meaning, detail = refusal.attempt.meaning, str(refusal)
        # A refusal of the check before the send says nothing about the command.
        final = meaning in (Meaning.REFUSED, Meaning.FREED) and self.attempted
        if meaning is Meaning.REVIEW:
            self.enter(State.UNKNOWN, detail, under_review=True)
        elif final and self._doubt and self.action.already_done(refusal.attempt):
            self.conclude(Receipt(), "An earlier attempt had worked.")
        elif final:
            self.enter(State.FAILED, detail, key_free=meaning is Meaning.FREED)
        elif self._doubt:
            self.enter(State.UNKNOWN, detail)
        else:
            self.enter(State.PENDING if meaning is Meaning.UNAUTHORIZED else State.FAILED, detail)
        if meaning is Meaning.UNAUTHORIZED:
            raise refusal

    def _change(self, db: sa.Connection, values: dict[str, Any]) -> None:
        command, values = self.command, values | {"run_id": self._job.run_id}
        its = {"its_number": command.number, "its_state": command.state, "its_key": command.key}
        if not db.execute(_CHANGE, its | values).rowcount:
            raise Overruled
        if attempt := self._unsaved:
            answer = {
                "status": attempt.reply and attempt.reply.status,
                "code": attempt.complaint and attempt.complaint.code,
                "correlation_id": attempt.reply and attempt.reply.correlation_id,
                "detail": attempt.detail,
            }
            db.execute(_NOTE_ANSWER, answer | {"its_number": self._attempt_number})
        self.command, self._unsaved = replace(command, **values), None
