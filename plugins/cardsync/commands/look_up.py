"""What the vendor's order list proves about a command."""

from dataclasses import replace
from datetime import datetime
from typing import Any

from cardsync.commands.keys import may_have_expired
from cardsync.ledger.stores.commands import Command, State
from cardsync.vendors.action import Action, KeyUse, OrderLookup, Receipt
from cardsync.vendors.client import Client


def needs_look_up(client: Client, command: Command) -> bool:
    """Whether to read the order list before a send: the vendor forgets keys, or is reviewing this command."""
    return client.KEY_LIFE is not None or command.under_review


def look_up(client: Client, command: Command, action: Action[Any], orders: OrderLookup) -> Command | None:
    """The command in the state that the list puts it in, or None if it may be sent."""
    now = client.clock.now()
    sent_at = command.first_sent_at if command.in_doubt else None
    result = action.look_up(orders, KeyUse(command.key, command.generation, sent_at))
    if result.verdict == "done":
        return with_receipt(command, Receipt(result.order_ids), f"Found in {client.title}'s order list.", now)
    if result.verdict == "reversed":
        # Its key counts as spent, so that a reissue gets a new one.
        spent = replace(command, first_sent_at=command.first_sent_at or command.created_at, confirmed_not_run=False)
        return spent.entering(State.FAILED, f"{result.detail} Only a person may place it again.", now)
    if command.under_review and result.verdict == "absent":
        detail = f"{client.title} closed its review without an order. Check that the balance wasn't charged."
        return command.entering(State.FAILED, detail, now, key_free=True, under_review=False)
    if command.under_review:
        return command.entering(State.UNKNOWN, result.detail, now)
    if result.verdict == "absent" or command.confirmed_not_run:
        return None

    # The reply was lost so long ago that the vendor would take a resend for a second command.
    key_is_too_old = may_have_expired(sent_at, client.KEY_LIFE, now)
    # The ledger says that it was never sent, but so would one restored from a backup, and the list can't tell.
    may_only_look_new = result.verdict == "unproven" and not command.in_doubt
    if key_is_too_old or may_only_look_new:
        detail = f"{result.detail} A person must check it at {client.title}, and it isn't sent until then."
        return command.entering(State.UNKNOWN, detail, now)
    return None


def with_receipt(command: Command, receipt: Receipt, detail: str, now: datetime) -> Command:
    """The command, ended as its receipt says."""
    return command.entering(
        State.FAILED if receipt.failure else State.SUCCEEDED,
        receipt.failure or detail,
        now,
        receipt={"order_ids": list(receipt.order_ids), **receipt.facts},
        order_id=command.order_id or next(iter(receipt.order_ids), None),
        under_review=False,
    )
