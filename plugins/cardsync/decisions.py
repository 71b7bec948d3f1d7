"""What a person may decide. Each decision is recorded with who made it, and sends nothing by itself."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property

from cardsync.accounts.journal import Journal
from cardsync.clock import Clock
from cardsync.commands.keys import derive_key
from cardsync.commands.live_order import as_seen
from cardsync.commands.sends import note_refund
from cardsync.errors import CardsyncError
from cardsync.ledger.database import Ledger
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.commands import Command, State
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.money import to_cents

DISMISSED_A_FINDING = "dismissed a finding"


@dataclass(frozen=True)
class Decider:
    ledger: Ledger
    files: Files
    account: str
    person: str
    clock: Clock

    @cached_property
    def stores(self) -> Stores:
        return Stores(self.ledger, self.account)

    def settle(self, command_id: str, *, happened: bool) -> None:
        """Say what became of an unknown command, after looking at the vendor."""
        with self._deciding("settled as done" if happened else "settled as not done", command_id):
            command = self._command(command_id, State.UNKNOWN)
            state = State.SUCCEEDED if happened else State.FAILED
            settled = command.entering(state, f"Settled by {self.person}.", self.clock.now())
            settled = replace(settled, confirmed_not_run=not happened, under_review=False)
            self.stores.commands.save(command, settled)
            note_refund(Journal(self.stores, self.files), settled)

    def dismiss(self, command_id: str) -> None:
        """Give up on a command that has had no effect."""
        with self._deciding("dismissed", command_id):
            command = self._command(command_id, State.FAILED, State.PENDING, State.DEFERRED)
            detail = f"Dismissed by {self.person}. {command.detail}".strip()
            self.stores.commands.save(command, command.entering(State.DISMISSED, detail, self.clock.now()))

    def reissue(self, command_id: str) -> None:
        """Have the next run send a failed command, under a new key only if the vendor refused the old one for good."""
        with self._deciding("reissued", command_id):
            command = self._command(command_id, State.FAILED)
            self._require_not_typed_again(command)
            generation = command.generation + (not command.reissue_keeps_key)
            vendor = self.stores.accounts.get().vendor
            order_id = (command.body or {}).get("order_id")
            order = next(iter(self.stores.orders.with_lines([order_id] if order_id else [])), None)
            reissued = replace(
                command.entering(State.PENDING, "", self.clock.now()),
                generation=generation,
                key=derive_key(vendor, command.action, order_id, command_id, generation),
                confirmed_not_run=True,
                key_free=False,
                under_review=False,
                receipt=None,
                # The page refuses a reissue unless it showed the order as it is stored now.
                order_seen=as_seen(order) if order else None,
            )
            # Where only a person said that it didn't run, it stays a resend, which the vendor replays if it did.
            if not command.confirmed_not_run:
                reissued = replace(reissued, request=None, first_sent_at=None)
            self.stores.commands.save(command, reissued)

    def dismiss_finding(self, kind: str, subject: str, sku: str) -> None:
        with self._deciding(DISMISSED_A_FINDING, f"{kind} {subject} {sku}".strip()):
            if not self.stores.findings.dismiss(kind, subject, sku, self.clock.now()):
                raise CardsyncError("That finding is no longer open.")
            # Dismissing a price drop approves it. Its subject is the price.
            if kind == Kind.PRICE_DROP:
                reason = f"{self.person} approved the price {subject}."
                self.stores.limits.add([Limit(Cause.APPROVED_CUT, reason, sku, price_cents=to_cents(subject))])
            if kind == Kind.OVERSOLD:
                self.stores.stock.set_shortage(subject, sku, 0)
            if kind == Kind.MALFORMED_ORDER:
                self.stores.limits.lift([Limit(Cause.UNREADABLE_ORDER, "", sku, subject)])

    def _require_not_typed_again(self, command: Command) -> None:
        """A refund failed, and someone gave the same one anew. A reissue would pay the buyer twice."""
        for other in self.stores.commands.refunds_since(command):
            is_the_same_amount_later = other.number > command.number and other.amount_cents == command.amount_cents
            cards = _cards_named(command)
            its_cards = _cards_named(other)
            is_for_other_cards = cards and its_cards and cards != its_cards
            if is_the_same_amount_later and not is_for_other_cards:
                raise CardsyncError(
                    f"The refund {other.command_id!r} was given later for the same order and amount, so this one would "
                    "pay twice. Dismiss it. If the buyer really is owed both, give a new refund with an id of its own."
                )

    def _deciding(self, decision: str, subject: str) -> AbstractContextManager[None]:
        return self.stores.decisions.recording(decision, subject, self.person, self.clock.now())

    def _command(self, command_id: str, *states: State) -> Command:
        command = self.stores.commands.find(command_id)
        if command is None or command.state not in states:
            now = command.state if command else "not in the ledger"
            raise CardsyncError(f"The command {command_id!r} is {now}, not {' or '.join(states)}.")
        return command


def _cards_named(command: Command) -> dict[str, int] | None:
    return command.restock["lines"] if command.restock else None
