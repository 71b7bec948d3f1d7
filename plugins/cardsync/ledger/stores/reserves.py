"""What Shopify has in `reserved` for each line of an order. stock/reserves.py reads and writes the states."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from cardsync.ledger.statements import one_of, upsert
from cardsync.ledger.stores.store import Store
from cardsync.ledger.tables import reserves


class ReserveStore(Store):
    def open_states(self) -> list[Any]:
        return self._values(self._select(reserves, "state").filter_by(is_open=True))

    def states_of(self, order_ids: Collection[str]) -> list[Any]:
        query = self._select(reserves, "state").where(one_of(reserves.c.order_id, order_ids))
        return self._values(query) if order_ids else []

    def journal_keys_of_any_account(self) -> set[str]:
        """An account that was renamed or reset may share its store's journal."""
        return set(self._values(sa.select(reserves.c.journal_key)))

    def save(self, order_id: str, sku: str, journal_key: str, state: object, *, is_open: bool) -> None:
        line = {"account": self.account, "order_id": order_id, "sku": sku}
        with self._write() as db:
            upsert(db, reserves, line | {"journal_key": journal_key, "is_open": is_open, "state": state})
