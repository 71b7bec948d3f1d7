"""A recorded decision in a shop manager's words, with the order or command that it was about."""

from collections.abc import Sequence
from dataclasses import dataclass

from cardsync.decisions import DISMISSED_A_FINDING
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.views.commands import Decision
from cardsync.web.account import AccountView


@dataclass(frozen=True)
class Worded:
    made: Decision
    verb: str
    kind: str | None = None
    """That of the finding which was dismissed."""
    command_id: str | None = None
    order_id: str | None = None
    rest: str = ""
    """Whatever else its subject names, such as a SKU or a file."""


def decisions_in_words(account: AccountView, decisions: Sequence[Decision]) -> list[Worded]:
    subjects = [each.subject for each in decisions]
    commands = {each.command_id: each for each in account.stores.commands.with_ids(subjects)}
    order_ids = account.views.orders.known({word for subject in subjects for word in subject.split(" ")[:2]})

    def in_words(made: Decision) -> Worded:
        kind = None
        subject = made.subject
        if made.decision == DISMISSED_A_FINDING:
            kind, _, subject = subject.partition(" ")
        first, _, rest = subject.partition(" ")
        if kind == Kind.PRICE_DROP:
            return Worded(made, "approved a price", rest=f"{rest} at {first}")
        # A shop may give a shipment the id of its order, and the command's own view leads to that.
        if command := commands.get(subject):
            return Worded(made, made.decision, kind, command.command_id, command.order_id)
        if first in order_ids:
            return Worded(made, made.decision, kind, order_id=first, rest=rest)
        return Worded(made, made.decision, kind, rest=subject)

    return [in_words(each) for each in decisions]
