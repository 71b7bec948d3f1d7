"""Sends one command, records each attempt, and works out what the answers prove."""

import logging
from dataclasses import replace
from datetime import timedelta
from typing import Any, ClassVar, Protocol

from cardsync.accounts.job import Job
from cardsync.accounts.journal import Journal
from cardsync.clock import Clock, wait
from cardsync.commands.keys import may_have_expired
from cardsync.commands.live_order import as_seen, check_live_order
from cardsync.commands.look_up import with_receipt
from cardsync.commands.sends import forgotten_send, note_refund, note_send
from cardsync.errors import CardsyncError, RetryLater
from cardsync.ledger.database import LedgerUnavailable
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores.commands import Answer, Command, SavedRequest, State
from cardsync.order import Order
from cardsync.orders.ingest import read_order
from cardsync.transport.loop import Attempt, AttemptObserver, PermanentApiError, RetriesExhausted, Transport
from cardsync.transport.messages import Request, UnexpectedResponse
from cardsync.transport.rules import MAY_HAVE_RUN, ResponseClass
from cardsync.vendors.action import Action, Effect, NotAllowed, Receipt
from cardsync.vendors.client import Client

log = logging.getLogger(__name__)


class Recipient(Protocol):
    """Where a command goes: the account's vendor, or the shop that keeps its stock."""

    KEY_LIFE: ClassVar[timedelta | None]
    clock: Clock

    @property
    def title(self) -> str: ...

    @property
    def transport(self) -> Transport: ...


class ChangedMeanwhile(Exception):
    """A person decided about the command after this run loaded it."""


class KeyExpired(CardsyncError):
    pass


class Dispatch(AttemptObserver):
    """One command, in one run. The transport calls `before` and `after` around each attempt, its own retries included.

    A command is *in doubt* once an attempt may have taken effect without our hearing so, as when a reply is lost.
    """

    def __init__(
        self,
        job: Job[Client],
        lease: Lease,
        command: Command,
        action: Action[Any],
        recipient: Recipient,
    ) -> None:
        self._job = job
        self._lease = lease
        self._store = job.stores.commands
        self._recipient = recipient
        self.command = command
        self.action = action
        self.vendor_seems_down = False
        self.refused_in_doubt = False
        """A resend was refused after an attempt that may have run."""
        # While an attempt is in flight the ledger must assume the worst. This follows what the replies have shown.
        self._in_doubt = command.in_doubt
        self._attempt_number: int | None = None
        self._unsaved: Answer | None = None

    @property
    def attempted(self) -> bool:
        return self._attempt_number is not None

    def recover_from_journal(self) -> None:
        """Take up a send that the ledger has forgotten, with the key and the time that it had."""
        recovered = forgotten_send(self._job, self.command, self.action)
        if recovered is None:
            return
        assert recovered.first_sent_at
        self._in_doubt = True
        with self._lease.write():
            self._save(recovered)
            self._store.add_attempt(self.command, recovered.first_sent_at)

    def treat_expired_key_as_unsent(self) -> None:
        """Let an expired key be sent again. Call it once the order list or a person has said that no attempt ran."""
        if self._key_expired():
            self._in_doubt = False

    def send(self) -> None:
        """Send the command, and save the state that the vendor's answers prove. A wrong API key is also raised."""
        client = self._recipient
        request = self._request()
        self.vendor_seems_down = False
        try:
            # A resend isn't checked: a refund that has run would fail the check, and be recorded as never sent.
            if not self._in_doubt:
                self._check()
            elif self._was_delivered():
                self._conclude(Receipt(), "The order has been delivered since.")
                return
            response = client.transport.send(request, self)
            self._conclude(self.action.receipt(client, response), "")
        except NotAllowed as error:
            self._enter(State.FAILED, f"Not sent: {error}")
        except PermanentApiError as error:
            self._refused(error.attempt)
            if error.attempt.response_class is ResponseClass.UNAUTHORIZED:
                raise
        except RetryLater as retry:
            state = State.UNKNOWN if self._in_doubt else State.DEFERRED
            self._enter(state, f"{retry.reason}. {self._effect()}", not_before=retry.until)
        except RetriesExhausted as error:
            self._leave_open(self._explain(error.attempt))
            self.vendor_seems_down = error.attempt.response_class is not ResponseClass.RUNNING
        except UnexpectedResponse as error:
            self._leave_open(self._explain(error))
        except KeyExpired as error:
            self._leave_open(f"{error} {self._effect()}")

    def before(self, request: Request) -> None:
        if self._key_expired():
            raise KeyExpired(f"{self._recipient.title} may have forgotten the command's key, so it wasn't resent.")
        now = self._job.clock.now()
        command = self.command
        first_sent_at = command.first_sent_at
        # A key's life starts with the first attempt that may have run.
        if not (self._in_doubt and first_sent_at):
            first_sent_at = now
            note_send(self._job, command, self.action, now)
        in_flight = command.entering(
            State.IN_FLIGHT,
            "",
            now,
            run_id=self._job.run_id,
            request=_saved(request),
            first_sent_at=first_sent_at,
            confirmed_not_run=False,
        )
        with self._lease.write():
            self._save(in_flight)
            self._attempt_number = self._store.add_attempt(self.command, now)

    def after(self, attempt: Attempt) -> None:
        # Even a 2xx stays in doubt until its body has been read: it may be a proxy's page.
        self._in_doubt |= attempt.response_class in MAY_HAVE_RUN
        response = attempt.response
        api_error = attempt.api_error
        self._unsaved = Answer(
            status=response.status if response else None,
            code=api_error.code if api_error else None,
            correlation_id=response.correlation_id if response else None,
            detail=attempt.detail,
        )
        # A success is saved together with the command's new state. Any other answer is saved now, before a retry.
        if attempt.response_class is not ResponseClass.DONE:
            with self._lease.write():
                self._save(self.command)

    def commit(self, command: Command) -> None:
        with self._lease.write():
            self._save(command)
            note_refund(Journal(self._job.stores, self._job.files), self.command)
        level = logging.INFO if command.state == State.SUCCEEDED else logging.WARNING
        log.log(level, "%s, key %s: %s. %s", self.action.summary, command.key, command.state, command.detail)

    def _check(self) -> None:
        """Raise NotAllowed if the command doesn't fit the vendor's rules, or its order as that is now."""
        client = self._recipient
        pause_seconds = self.action.check(client, ())
        if pause_seconds:
            wait(client.clock, pause_seconds, f"{client.title} asks for a pause between such commands")
        if self.action.needs_live_order:
            seen = as_seen(check_live_order(self._job, self.command, self.action))
            if seen != self.command.order_seen:
                with self._lease.write():
                    self._save(replace(self.command, order_seen=seen))

    def _was_delivered(self) -> bool:
        """A shipment without a key runs again when it is resent, which would set a delivered order back."""
        if self.action.KEYED or self.action.EFFECT != Effect.SHIPPED:
            return False
        order = read_order(self._job, str(self.action.order))
        return isinstance(order, Order) and order.status == "delivered"

    def _key_expired(self) -> bool:
        client = self._recipient
        return self._in_doubt and may_have_expired(self.command.first_sent_at, client.KEY_LIFE, client.clock.now())

    def _request(self) -> Request:
        """The saved request if it may have run. Otherwise a new one, to which a corrected `api:` setting applies."""
        saved = self.command.request
        if self._in_doubt and saved:
            body = saved["body"].encode() if saved["body"] else None
            request = Request(saved["method"], saved["path"], body=body)
        else:
            request = self.action.request(self._recipient)
        return replace(request, key=self.command.key if self.action.KEYED else None)

    def _refused(self, attempt: Attempt) -> None:
        """Save what a refusal proves. The command fails only if no attempt of it can have run."""
        response_class = attempt.response_class
        if response_class is ResponseClass.REVIEW:
            self._enter(State.UNKNOWN, self._explain(attempt), under_review=True)
            return

        # A refusal of the check before the send says nothing about the command. Nor do a proxy's page or a bad API key.
        about_the_command = self.attempted and attempt.api_error and response_class is not ResponseClass.UNAUTHORIZED
        if not about_the_command:
            self._leave_open(self._explain(attempt))
            return

        # An earlier reply was lost, so this refusal may be the vendor's way of saying that it has done this already.
        if self._in_doubt:
            receipt = self._earlier_receipt()
            if receipt:
                self._conclude(receipt, "An earlier attempt had worked.")
                return
        self.refused_in_doubt = self._in_doubt
        proves_that_none_ran = attempt.rule and attempt.rule.settles_key
        if self._in_doubt and not proves_that_none_ran:
            self._leave_open(self._explain(attempt))
            return

        detail = f"{attempt.cause} What was sent had no effect. {attempt.reference}"
        self._enter(State.FAILED, detail, key_free=response_class is ResponseClass.FREED)

    def _earlier_receipt(self) -> Receipt | None:
        try:
            return self.action.earlier_receipt(self._recipient)
        except LedgerUnavailable:
            raise
        except (CardsyncError, RetryLater) as error:
            log.warning("The next run asks again whether %s has already worked. %s", self.action.summary, error)
            return None

    def _explain(self, problem: Attempt | UnexpectedResponse) -> str:
        return " ".join(filter(None, [problem.cause, self._effect(), problem.advice, problem.reference]))

    def _effect(self) -> str:
        if self._in_doubt:
            return "The command was sent, and may have taken effect."
        return "The command has had no effect." if self.attempted else "The command was not sent."

    def _leave_open(self, detail: str) -> None:
        if self._in_doubt:
            self._enter(State.UNKNOWN, detail)
        else:
            # With a saved request it no longer counts as untried, so the run reports it.
            self._enter(State.PENDING, detail, request=_saved(self._request()))

    def _conclude(self, receipt: Receipt, detail: str) -> None:
        self.commit(with_receipt(self.command, receipt, detail, self._job.clock.now()))

    def _enter(self, state: State, detail: str, **changes: Any) -> None:
        self.commit(self.command.entering(state, detail, self._job.clock.now(), **changes))

    def _save(self, command: Command) -> None:
        if command.run_id != self._job.run_id:
            command = replace(command, run_id=self._job.run_id)
        if not self._store.save(self.command, command):
            raise ChangedMeanwhile
        if self._unsaved and self._attempt_number is not None:
            self._store.save_answer(self._attempt_number, self._unsaved)
        self.command = command
        self._unsaved = None


def _saved(request: Request) -> SavedRequest:
    return {"method": request.method, "path": request.path, "body": request.body.decode() if request.body else None}
