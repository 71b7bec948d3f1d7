"""Which refunds, write-backs, reserves and till rows are doubled or lost, and which parcels are wrong?"""

from collections import Counter

from tests.model.life.judges.judge import Judge
from tests.model.life.timeline import MINUTE
from tests.model.life.troubles import Kind


class Money(Judge):
    def __init__(self, life):
        super().__init__(life)
        self._judged = set()

    def after_run(self, run):
        self.life.till.note_bookings()
        # An order that shows late, or a ledger that was restored meanwhile, is left for the next run.
        is_whole = run.colour == "green" and not self.troubles.since(run.started_at, Kind.LATE_ORDERS, Kind.RESTORE)
        for order in self.life.books.orders.values():
            has_been_read = run.workflow == "reconcile_orders" and order.changed_at < run.started_at
            must_be_booked = is_whole and has_been_read and order.account == run.account
            self._check_order(order, must_be_booked)
            self._check_parcel(order)
            if must_be_booked and self.life.till.is_live and not order.is_reconciled:
                self._check_reserves(order, run)
        asked = [row["order_id"] for row in run.values.get("rows", ()) if row["action"] == "refund"]
        self._check_refunds(asked if is_whole else ())

    def compare_count_with_shelf(self):
        for card in self.life.books.cards:
            counted = self.life.till.count(card)
            if counted != max(card.free, 0):
                self.fault("the till's count is not the shelf", f"It counts {counted} of {card.free}.", card=card)

    def _check_order(self, order, must_be_booked):
        for card in {**order.most_units, **order.sent_to_till}:
            # A later run is judged, once cardsync has had time to find the new product.
            if card.remade_at > self.now - 20 * MINUTE or (order, card) in self._judged:
                continue
            taken = order.sent_to_till[card]
            if order.taken_twice(card) and self.life.cardsync.asks("product_remade", order):
                taken -= order.taken_twice(card)
            if order.left_deducted(card) and self.life.cardsync.asks("never_in_stock", order):
                taken -= order.left_deducted(card)
            is_possible = 0 <= taken <= order.most_units[card]
            if is_possible and (not must_be_booked or taken == order.units[card] or self._may_wait(order)):
                continue
            self._judged.add((order, card))
            detail = f"The till was told of {taken} for {order.id}, which has {order.units[card]}."
            self.fault("a booking was lost" if is_possible else "a booking was doubled", detail, order.account, card)

    def _may_wait(self, order):
        """Whether the till need not have the order's last change yet."""
        if order.awaits_its_refund:
            return True
        return order.awaits_answer and self.life.cardsync.asks("restock_undecided", order)

    def _check_parcel(self, order):
        if order.is_packed_wrongly and self.life.markets[order.account].has_shipped(order.id):
            order.is_packed_wrongly = False
            self.fault("an edited order was shipped as it was packed", f"Order {order.id}.", order.account)

    def _check_reserves(self, order, run):
        """A reserve makes no run red, so only a run that nothing disturbed must have seen to it."""
        life = self.life
        changed_at = max(order.changed_at, *(card.remade_at for card in order.most_units))
        is_on_its_way = order.state == "shipped" and not life.markets[order.account].has_shipped(order.id)
        is_recent = changed_at > run.started_at - 20 * MINUTE
        if is_on_its_way or is_recent or order.may_keep_its_cards:
            return
        if self.troubles.since(run.started_at - 20 * MINUTE, Kind.OUTAGE, Kind.DEAD_WORKER, Kind.BROKEN_SETTINGS):
            return
        # What a refund may have left out of a parcel stays reserved while a person is asked about it.
        if (
            order.state == "shipped"
            and order.has_an_unnamed_refund
            and self.life.cardsync.asks("restock_undecided", order)
        ):
            return
        order.is_reconciled = True
        for card in order.most_units:
            reserved = life.till.reserved_for(order, card)
            if reserved != order.to_ship[card]:
                detail = f"{reserved} are reserved for {order.id}, which has {order.to_ship[card]} to ship."
                self.fault("a reserve is wrong", detail, order.account, card)

    def _check_refunds(self, must_be_paid):
        paid = Counter()
        for refund in self.life.box.snapcaster.refunds:
            paid[refund["orderId"]] += refund["amountCents"]
        for order_id in {**paid, **dict.fromkeys(must_be_paid)}:
            owed = self.life.books.refunds.get(order_id, 0)
            if paid[order_id] != owed and order_id not in self._judged:
                self._judged.add(order_id)
                kind = "a refund was doubled" if paid[order_id] > owed else "a refund was lost"
                self.fault(kind, f"{order_id} was paid {paid[order_id]} cents of {owed}.", "snapcaster")
