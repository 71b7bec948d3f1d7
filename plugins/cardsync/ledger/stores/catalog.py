"""What a vendor has for sale."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Protocol

from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import accounts, catalog


class Item(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def item_id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def price_cents(self) -> int | None: ...
    @property
    def details(self) -> Mapping[str, object]: ...


class CatalogStore(Store):
    def replace(self, items: Iterable[Item], now: datetime) -> int:
        """Make these the whole catalog, and return how many there are. An item that is listed twice counts once."""
        rows = {}
        for item in items:
            rows[item.kind, item.item_id] = {
                "account": self.account,
                "read_at": now,
                "kind": item.kind,
                "item_id": item.item_id,
                "name": item.name,
                "price_cents": item.price_cents,
                "details": dict(item.details),
            }
        with self._write() as db:
            db.execute(self._delete(catalog))
            if rows:
                db.execute(catalog.insert(), list(rows.values()))
            db.execute(self._update(accounts).values(catalog_read_at=now))
        return len(rows)
