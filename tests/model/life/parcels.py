"""What happens between a sale and its parcel: refunds of single cards, late edits, and counts of the shelf."""

from collections import Counter

from tests.model.life.books import in_money
from tests.model.life.timeline import MINUTE
from tests.model.life.troubles import Kind


class Parcels:
    def __init__(self, life, dice):
        self._life = life
        self._books = life.books
        self._dice = dice
        self._unpaid = {}
        """The card of each refund that Snapcaster has yet to pay, and whether it stays deducted."""
        self._never_existed = set()
        """The orders whose refund is for an oversold card."""
        self._red_runs = []

    # Refunds

    def partial_refund(self):
        """One card of an unshipped order is refunded: the buyer no longer wants it, or it can't be found."""
        orders = [order for order in self._refundable_orders() if all(card.free >= 0 for card in order.units)]
        if not orders:
            return
        order = self._dice.choice(orders)
        card = self._dice.choice(list(order.units))
        how = self._dice.choice(["returns", "is missing", "is not named"])
        if how == "is not named":
            cents = self._line(order, card)["priceCents"]
            self._books.refunds[order.id] = cents
            self._life.box.snapcaster.refund(order.id, cents)
            order.has_an_unnamed_refund = True
            self._life.happen([card], "snapcaster", f"its price is refunded on {order.id}, which still has it")
        else:
            self._refund(order, card, restock=how == "returns", stays_deducted=how == "is missing")

    def refund_an_oversold_card(self, order, card):
        """Return whether it could. Only Shopify's and TCGplayer's counts are put right by that."""
        till_follows = self._life.shop.source != "two exports"
        can = till_follows and order in self._refundable_orders() and card.free < 0 and order.units[card]
        if can:
            self._never_existed.add(order)
            self._refund(order, card, restock=False, stays_deducted=False)
        return can

    def send_refunds(self):
        """The file of commands keeps its old rows, so they come again."""
        return self._life.scheduler.send_commands("snapcaster", list(self._books.refund_rows))

    def note_refunds(self):
        """A card leaves its order when Snapcaster pays the refund."""
        life = self._life
        paid = {refund["orderId"] for refund in life.box.snapcaster.refunds} if self._unpaid else ()
        for order in [order for order in self._unpaid if order.id in paid]:
            card, stays_deducted = self._unpaid.pop(order)
            if stays_deducted:
                order.gone[card] += 1
            if order in self._never_existed and life.till.is_live:
                order.never_existed[card] += 1
            elif order in self._never_existed:
                order.void_rows[card] += 1
                order.strike_void_rows()
            units = order.units if stays_deducted else order.units - Counter([card])
            self._books.set_units(order, units, life.timeline.seconds)
            life.happen([card], "snapcaster", f"one is refunded on {order.id}, which now takes {units[card]}")

    def _refundable_orders(self):
        orders = self._books.with_state("open", "snapcaster")
        return [order for order in orders if order.units.total() > 1 and order.id not in self._books.refunds]

    def _refund(self, order, card, restock, stays_deducted):
        line = self._line(order, card)
        about = {"amount": in_money(line["priceCents"]), "sku": line["sku"], "restock": restock}
        self._books.refunds[order.id] = line["priceCents"]
        self._books.refund_rows.append({"id": f"rma-{order.id}", "action": "refund", "order_id": order.id, **about})
        self._unpaid[order] = (card, stays_deducted)
        order.awaits_its_refund = True
        self.send_refunds()

    def _line(self, order, card):
        lines = self._life.box.snapcaster.orders[order.id]["lines"]
        return next(line for line in lines if self._books.by_sku[line["sku"]] is card)

    # Shipping

    def edit_before_shipping(self):
        """A parcel is packed, and Ship is pressed. The buyer edits the order before the command is sent."""
        life = self._life
        orders = [
            order for order in self._books.with_state("open", "snapcaster") if order.id not in self._books.refunds
        ]
        packed = [order for order in orders if all(card.free >= 0 for card in order.units)]
        shown = [order for order in packed if life.cardsync.shows_as_it_is(order, self._books.by_sku)]
        if not shown or life.troubles.current(Kind.BROKEN_SETTINGS):
            return
        order = self._dice.choice(shown)
        row = {"id": f"ship-{order.id}", "action": "fulfil", "order_id": order.id}
        if not life.trade.edit(order, before=lambda: life.cardsync.record_command("snapcaster", row)):
            return
        order.is_packed_wrongly = True
        order.ship(life.timeline.seconds)
        life.scheduler.send_commands("snapcaster", [row])

    def after_commands(self, run):
        """Whoever sent them reads how they ended, and repacks each parcel that was refused."""
        life = self._life
        if run.colour == "green" and not life.troubles.since(run.started_at - 1, Kind.DEAD_WORKER):
            for row in run.values["rows"]:
                if row["action"] == "refund":
                    order = self._books.orders[run.account, row["order_id"]]
                    order.awaits_its_refund = False
                    life.judges.observe(order.most_units, "snapcaster")
        refused = life.cardsync.refused_shipments(run.account)
        if run.colour != "green" and not refused:
            self._red_runs.append(run)
        for order_id in refused:
            self._books.orders[run.account, order_id].is_packed_wrongly = False
            life.cardsync.reissue(run.account, f"ship-{order_id}")
        if refused:
            life.announce(f"{len(refused)} parcels are repacked")
            life.scheduler.send_commands(run.account, [])

    @property
    def has_red_runs(self):
        return bool(self._red_runs)

    def clear_red_runs(self):
        """An alert says to run them again once the cause is mended."""
        scheduler = self._life.scheduler
        runs = self._red_runs
        self._red_runs = []
        scheduler.wait_for([scheduler.send_commands(run.account, run.values["rows"]) for run in runs])

    # The shelf

    def binder_count(self):
        """Staff set Shopify's on-hand count of the cards that orders are waiting for, to what they find."""
        for card in self._books.cards:
            if _waiting(card):
                self.count(card)

    def count(self, card):
        """Return whether they could. The manual says to count after cardsync has read the shipments."""
        life = self._life
        if life.troubles.current(Kind.RESTORE) or not all(map(self._cardsync_has_had_time_for, card.orders)):
            return False
        life.till.set_on_hand(card, card.free + _waiting(card))
        life.happen([card], "shelf", f"counted, with {_waiting(card)} still to ship")
        return True

    def remade_product(self):
        """A product is deleted, and made again with its SKU and every copy that hasn't shipped."""
        cards = self._books.cards
        unsettled = [card for card in cards if _waiting(card) or not all(each.is_reconciled for each in card.orders)]
        card = self._dice.choice(unsettled if unsettled and self._dice.random() < 0.8 else cards)
        # A fall that went unseen with the old product can make the new count look like a copy of the old one.
        if _waiting(card) and card.fell_at > self._life.timeline.seconds - 30 * MINUTE:
            return
        self._life.till.remake(card, max(card.free + _waiting(card), 0))
        self._life.happen([card], "status", "deleted and made again")

    def _cardsync_has_had_time_for(self, order):
        if order.is_reconciled:
            return True
        life = self._life
        quiet_since = max(order.changed_at, *(card.remade_at for card in order.most_units))
        is_quiet = life.timeline.seconds - quiet_since > 5 * MINUTE
        troubles = [each for each in life.troubles.since(quiet_since, *Kind) if each.kind != Kind.NEW_WATCHER]
        return order.state == "open" and is_quiet and not (troubles or order.awaits_its_refund)


def _waiting(card):
    return sum(order.to_ship[card] for order in card.orders)
