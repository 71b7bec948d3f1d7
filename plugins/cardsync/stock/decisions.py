"""What a person, or the store's own DAG, may say about sales and the till. The next sync acts on it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from cardsync.accounts.journal import Journal, TillFileImported
from cardsync.clock import Clock
from cardsync.errors import CardsyncError
from cardsync.ledger.files import Files
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Kind
from cardsync.ledger.stores.stock import BookedBy, Hold
from cardsync.settings.account import Account
from cardsync.stock.bookings import booked, mark_imported
from cardsync.stock.following import awaiting_an_answer, is_undecided, still_standing
from cardsync.stock.till_files import find_till_files
from cardsync.stock.tracking import follow_orders
from cardsync.stock.write_backs import withdraw_write_backs


@dataclass(frozen=True)
class StockDecider:
    stores: Stores
    files: Files
    account: Account
    person: str
    clock: Clock

    def confirm_imports(self, names: Iterable[str]) -> list[str]:
        """Say that the till has imported these files, and return the names of those for which that is news."""
        with self.stores.stock.transaction():
            news = [file for file in find_till_files(self.stores, names) if file.imported_at is None]
            claimed = [file for file in news if file.claimed_by]
            if claimed:
                raise CardsyncError(
                    f"The sales of {claimed[0].name} are in the TCGplayer file {claimed[0].claimed_by}, so nothing "
                    "was marked as imported. Confirm or discard that file, on the page or with `cardsync till-file`."
                )
            for file in news:
                now = self.clock.now()
                with self._deciding("confirmed an import", file.name):
                    Journal(self.stores, self.files).record(TillFileImported(file.path, now))
                    mark_imported(self.stores, file, now)
        return [file.name for file in news]

    def release(self, order_id: str, sku: str | None = None) -> None:
        """Say that the till has booked a sale, or all of an order.

        A sale that is released before it reaches a till file is never written to one.
        """
        with self._deciding("released", f"{order_id} {sku or ''}".strip()):
            held = [hold for hold in self._holds(order_id) if sku in (None, hold.sku) and hold.released_at is None]
            if not held:
                raise CardsyncError(f"The order {order_id!r} has no such sale that is still being held.")
            self._release(order_id, held)

    def release_already_open(self, order_id: str) -> None:
        """For an order that was open before cardsync began, say that the till has booked its cards."""
        with self._deciding("released", order_id):
            self._release(order_id, self._undecided(order_id))

    def send_to_till(self, order_id: str) -> None:
        """For an order that was open before cardsync began, say that the till has yet to be told of its cards."""
        with self._deciding("sent to the till", order_id):
            holds = []
            for hold in self._undecided(order_id):
                due = tuple(replace(each, due=True) for each in hold.adjustments)
                holds.append(replace(hold, adjustments=due))
            self.stores.stock.save(holds)
            self._follow(order_id)

    def restock(self, order_id: str, returned: Mapping[str, int]) -> None:
        """Say how many of an order's units that are in doubt are on the shelf, by SKU. The others stay out."""
        back = Counter({sku: units for sku, units in returned.items() if units})
        with self._deciding("returned to stock" if back else "kept out of stock", order_id):
            holds = self._holds(order_id)
            in_doubt = Counter({hold.sku: hold.in_doubt for hold in holds})
            if not in_doubt.total():
                raise _already_answered(order_id)
            for sku, units in back.items():
                if not 0 < units <= in_doubt[sku]:
                    raise CardsyncError(f"The question is about {in_doubt[sku]} of {sku!r}, so {units} can't return.")

            [order] = self.stores.orders.with_ids([order_id])
            # Of a parcel that has gone, the cards that weren't found are with the buyer, who may yet send them back.
            is_with_the_buyer = order.shipped_at is not None and order.status != "cancelled"
            kept_out = Counter[str]() if is_with_the_buyer else in_doubt - back
            # An order has one stored answer, so this one must include what a person said before.
            said = self.stores.stock.statements([order_id])[order_id]
            for earlier in still_standing(said, order, holds):
                if earlier.by == "person":
                    back.update(earlier.returned)
                    kept_out.update(earlier.kept_out)
            self.stores.stock.save_answer(order_id, back, kept_out, self.clock.now())
            self._follow(order_id)

    @contextmanager
    def _deciding(self, decision: str, subject: str) -> Iterator[None]:
        with (
            self.stores.stock.transaction(),
            self.stores.decisions.recording(decision, subject, self.person, self.clock.now()),
        ):
            yield

    def _holds(self, order_id: str) -> list[Hold]:
        return self.stores.stock.of_orders([order_id]).get(order_id, [])

    def _undecided(self, order_id: str) -> list[Hold]:
        tracked_from = self.stores.accounts.get().tracked_from or self.clock.now()
        holds = self._holds(order_id)
        order = self.stores.orders.find(order_id)
        if not (order and awaiting_an_answer(order, holds, self.account.listings.stock_drops, tracked_from)):
            raise _already_answered(order_id)
        return [hold for hold in holds if is_undecided(hold, tracked_from)]

    def _release(self, order_id: str, held: Sequence[Hold]) -> None:
        withdraw_write_backs(self.stores, self.files, held, self.person, self.clock.now())
        self.stores.stock.save([booked(hold, BookedBy.PERSON, self.clock.now()) for hold in held])
        self._close(Kind.NOT_BOOKED, order_id, {hold.sku for hold in held})
        self._follow(order_id)

    def _follow(self, order_id: str) -> None:
        orders = self.stores.orders.with_lines([order_id])
        follow_orders(self.stores, self.files, self.account, orders, self.clock.now())

    def _close(self, kind: Kind, order_id: str, skus: Collection[str]) -> None:
        about = [each for each in self.stores.findings.current(kind) if each.subject == order_id and each.sku in skus]
        self.stores.findings.close(about, self.clock.now())


def _already_answered(order_id: str) -> CardsyncError:
    return CardsyncError(f"That has already been answered for the order {order_id!r}.")
