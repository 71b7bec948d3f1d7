"""The events that webhooks delivered."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import datetime

from cardsync.ledger.statements import insert_new, one_of
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import webhook_events


@dataclass(frozen=True)
class WebhookEvent:
    """All that is kept of an event, since its body may name a buyer."""

    event_id: str
    type: str | None = None
    order_id: str | None = None


class WebhookStore(Store):
    def add(self, event: WebhookEvent, now: datetime) -> None:
        """Store the event, unless it was delivered before."""
        with self._write() as db:
            db.execute(insert_new(db, webhook_events), {"account": self.account, "received_at": now, **asdict(event)})

    def event_ids(self) -> set[str]:
        return set(self._values(self._select(webhook_events, "event_id")))

    def unhandled(self) -> dict[str, list[str]]:
        """The ids of the events whose order hasn't been read since, by order id."""
        is_waiting = webhook_events.c.handled_at.is_(None) & webhook_events.c.order_id.is_not(None)
        by_order: dict[str, list[str]] = {}
        for order_id, event_id in self._rows(self._select(webhook_events, "order_id", "event_id").where(is_waiting)):
            by_order.setdefault(order_id, []).append(event_id)
        return by_order

    def mark_handled(self, event_ids: Sequence[str], now: datetime) -> None:
        if event_ids:
            handled = self._update(webhook_events).where(one_of(webhook_events.c.event_id, event_ids))
            self._change(handled.values(handled_at=now))
