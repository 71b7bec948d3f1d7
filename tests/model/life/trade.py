"""What buyers and staff do. Each event chooses its own cards by chance, and knows nothing of any other."""

from collections import Counter
from functools import partial

from tests.model.life.books import ACCOUNTS, in_money
from tests.model.life.timeline import DAY, MINUTE
from tests.model.life.troubles import Kind, seconds_outside

# As in any shop, much of what happens concerns a few cards.
POPULAR = 12
_SHARE_OF_THE_POPULAR = 0.4
# More cards than this at once are a mass change, which may need a bulk read or a long push.
_MASS = 15
_DELAY_A_RUSH = (Kind.RUSH, Kind.OUTAGE, Kind.LATE_ORDERS, Kind.DEAD_WORKER, Kind.WRONG_CLOCK)
_DELAY_A_MASS_CHANGE = (Kind.OUTAGE, Kind.DEAD_WORKER, Kind.WRONG_CLOCK)


class Trade:
    def __init__(self, life, dice):
        self._life = life
        self._books = life.books
        self._dice = dice

    # Sales

    def counter_sale(self):
        for _ in range(self._dice.choice(self._life.shop.basket_sizes)):
            if card := self._pick(self._is_on_the_shelf):
                self.change_stock({card: -1}, "counter", "sells at the counter")

    def snapcaster_sale(self):
        self._online_sale("snapcaster")

    def manapool_sale(self):
        self._online_sale("manapool")

    def sell(self, account, units):
        life = self._life
        order_id = life.markets[account].sell(units)
        label = life.markets[account].vendor.orders[order_id].get("label", order_id)
        order = self._books.add_order(account, order_id, label, units, life.timeline.seconds)
        if account == "manapool" and life.shop.has_webhook:
            life.timeline.spawn(lambda: life.cardsync.hear_webhook(account, order_id), after=0.5)
        for card, count in units.items():
            life.happen([card], account, f"{count} sold on {account} in {order_id}")
        return order

    def rush(self):
        """A sale weekend at Mana Pool, which leaves a hundred parcels to ship."""
        market = self._life.markets["manapool"]
        cards = [card for card in self._books.cards[POPULAR:] if market.offer(card).quantity > 2 and card.free > 2]
        cards = self._some(cards, 100)
        seconds = 6 * len(cards) + 2 * MINUTE
        rush = self._life.troubles.begin(Kind.RUSH, "manapool")
        self._life.announce(f"{len(cards)} orders come at once on manapool")
        for card in cards:
            self.sell("manapool", {card: 1})
        self._life.timeline.spawn(partial(self._end_backlog, rush, seconds, _DELAY_A_RUSH))

    def _end_backlog(self, backlog, seconds, delays):
        """A rush or a mass change lasts until cardsync has had that long for it, with nothing else in the way."""
        life = self._life
        while True:
            troubles = life.troubles.since(backlog.start, *delays)
            others = [each for each in troubles if each.kind != backlog.kind or each.start < backlog.start]
            in_the_way = [each for each in others if backlog.vendor is None or each.vendor in (None, backlog.vendor)]
            spans = [(each.start, each.end) for each in in_the_way]
            left = seconds - seconds_outside(spans, backlog.start, life.timeline.seconds)
            if left < 1:
                break
            life.timeline.sleep(left)
        backlog.end = life.timeline.seconds
        life.vigil.stir()

    def _online_sale(self, account):
        market = self._life.markets[account]
        units = {}
        for _ in range(self._dice.choice([1, 1, 2, 3])):
            if card := self._pick(lambda card: market.offer(card).quantity):
                units[card] = self._dice.randint(1, min(market.offer(card).quantity, 2))
        if units:
            self.sell(account, units)

    # Orders

    def edit(self, order=None, before=lambda: None):
        """Return whether there was an edit to make. `before` is called just before it."""
        life = self._life
        is_packed = order is not None
        market = life.markets["snapcaster"]
        orders = [each for each in self._books.with_state("open", "snapcaster") if each.id not in self._books.refunds]
        order = order or self._recent(orders)
        # An order that is being packed ships at once, which it can't with a card that isn't on the shelf.
        added = self._pick(lambda card: market.offer(card).quantity and (card.free > 0 or not is_packed))
        if order is None or added is None:
            return False
        before()
        order.was_edited = True
        if order.units.total() > 1 and self._dice.random() < 0.5:
            card = self._dice.choice(list(order.units))
            market.take_from_order(order.id, card)
            units = order.units - Counter([card])
        else:
            card = added
            market.add_to_order(order.id, card)
            units = order.units + Counter([card])
        self._books.set_units(order, units, life.timeline.seconds)
        life.happen([card], "snapcaster", f"{order.id} is edited to have {units[card]}")
        return True

    def cancellation(self):
        if order := self._recent(self._books.with_state("open", self._dice.choice(ACCOUNTS))):
            self.cancel(order)

    def cancel(self, order):
        life = self._life
        cards = list(order.units)
        # Mana Pool shows only a refund. And only a person knows whether a till stops at zero.
        alerts = [alert for alert in life.scheduler.alerts if alert.topic == "oversold"]
        was_reported = any(alert.account == order.account and f"{order.label}," in alert.body for alert in alerts)
        was_oversold = not life.till.is_live and (was_reported or any(card.free < 0 for card in cards))
        order.awaits_answer = order.account == "manapool" or was_oversold
        order.state = "cancelled"
        life.markets[order.account].cancel(order.id)
        self._books.set_units(order, order.gone, life.timeline.seconds)
        life.happen(cards, order.account, f"{order.id} is cancelled")

    def shipping(self):
        """Every parcel that can be packed is shipped at once, in the dashboards or by commands."""
        life = self._life
        by_command = self._dice.random() < 0.3
        for account in ACCOUNTS:
            waiting = self._books.with_state("open", account)
            orders = [order for order in waiting if all(card.free >= 0 for card in order.units)]
            for order in orders:
                order.ship(life.timeline.seconds)
                if not by_command:
                    life.markets[account].vendor.ship(order.id)
            if orders and by_command:
                rows = [{"id": f"ship-{order.id}", "action": "fulfil", "order_id": order.id} for order in orders]
                life.scheduler.send_commands(account, rows)
            life.announce(f"{len(orders)} parcels ship on {account}{' by command' if by_command else ''}")

    def refund(self):
        """A little money back for a late parcel."""
        vendor = self._life.box.snapcaster
        shipped = [key for key, order in vendor.orders.items() if order["status"] == "shipped"]
        shipped = [key for key in shipped if key not in self._books.refunds]
        if order_id := self._recent([key for key in shipped if vendor.orders[key]["totalCents"] > 2]):
            self._books.refunds[order_id] = 1
            row = {"id": f"rma-{order_id}", "action": "refund", "order_id": order_id, "amount": "0.01"}
            self._books.refund_rows.append(row)
            self._life.parcels.send_refunds()

    # Stock

    def change_stock(self, changes, cause, words):
        life = self._life
        self._note_if_mass(changes, words)
        for card, units in changes.items():
            card.owned += units
            if units < 0:
                card.fell_at = life.timeline.seconds
            else:
                card.rose_at = life.timeline.seconds
                card.rose_by = units
            life.till.move(card, units)
            life.happen([card], cause, f"{words}: {units:+}, leaving {card.free} free")

    def trade_in(self):
        """Staff often look up the price of a card as they buy it in."""
        card = self._pick(lambda card: True)
        if self._dice.random() < 0.4:
            self._move_price(card, self._dice.choice([1.1, 1.3, 1.5]))
        self.change_stock({card: self._dice.randint(1, 4)}, "shelf", "traded in")

    def intake(self):
        cards = sorted(self._books.cards, key=lambda card: card.free > 0)
        cards = cards[: self._dice.choice(self._life.shop.intake_sizes)]
        self.change_stock({card: self._life.shop.copies(self._dice) for card in cards}, "shelf", "taken in")

    def stock_count(self):
        """Most of the shelf is counted. Cards with open orders are left out."""
        cards = [card for card in self._books.cards if not any(order.to_ship for order in card.orders)]
        changes = {}
        for card in self._some(cards, len(cards) * 0.65):
            changes[card] = self._dice.choice([-1, 1]) if self._is_on_the_shelf(card) else 1
        self.change_stock(changes, "shelf", "counted")

    def convention(self):
        cards = self._some([card for card in self._books.cards if self._is_on_the_shelf(card)], 0.15, share=True)
        taken = {card: min(card.free, self._life.till.count(card)) for card in cards}
        self.change_stock({card: -units for card, units in taken.items()}, "shelf", "taken to a convention")

        def come_back():
            self._life.prepare_for_an_event()
            self.change_stock(taken, "shelf", "back from a convention")

        self._life.timeline.spawn(come_back, after=self._dice.uniform(0.5, 2) * DAY)

    def transfer(self, destination=None):
        till = self._life.till
        for _ in range(5):
            if card := self._pick(self._is_on_the_shelf):
                place = destination or self._dice.choice(till.locations)
                for _ in range(till.count(card)):
                    till.transfer(card, place)
                self._life.happen([card], "shelf", f"moved to {place}")

    def new_location(self):
        if len(self._life.till.locations) < 4:
            self.transfer(self._life.till.add_location())

    def new_card(self):
        card = self._life.stock_a_new_card()
        self._life.happen([card], "shelf", f"first stocked, with {card.owned}")

    def status_change(self):
        drafts = [card for card in self._books.cards if not card.is_active]
        card = self._dice.choice(drafts) if len(drafts) > 1 else self._pick(lambda card: card.free > 0)
        if card is None:
            return
        card.is_active = not card.is_active
        self._life.till.set_status(card)
        self._life.happen([card], "status", "made active" if card.is_active else "made a draft")

    def second_row(self):
        # An override is for one SKU, and the judges know one wanted price for each card.
        card = self._pick(lambda card: len(card.skus) == 1 and not card.override_cents)
        self._life.till.add_row(card)
        self.change_stock({card: self._dice.randint(1, 4)}, "shelf", "given a second row")

    def rename(self):
        card = self._pick(lambda card: card.free > 0 and not card.override_cents)
        self._life.till.rename(card)
        self._life.happen([card], "shelf", f"renamed from {card.former_skus[-1]}")

    # Prices

    def set_price(self, card, cents, words, is_a_typo=False):
        life = self._life
        old = card.cents
        card.meant_cents = old if is_a_typo else None
        card.cents = max(round(cents), 1)
        life.till.reprice(card)
        if life.till.is_live:
            life.weigh_price(card, old)
        life.happen([card], "price", f"{words}: from {in_money(old)} to {in_money(card.cents)}")

    def price_move(self):
        card = self._pick(lambda card: card.cents < 10_000)
        self._move_price(card, self._dice.choice([0.5, 0.9, 1.2, 1.2, 2, 10 if card.cents < 1000 else 0.15]))

    def repricing(self):
        """An app follows the market. A card that is worth pennies moves by a large share of its price."""
        cards = self._some(self._books.cards, self._dice.choice([0.1, 0.6, 0.6]), share=True)
        self._note_if_mass(cards, "repriced")
        for card in cards:
            if card.cents < 10:
                self._move_price(card, self._dice.randint(2, 9) / card.cents)
            else:
                self._move_price(card, self._dice.uniform(0.92, 1.08))

    def price_typo(self):
        if card := self._pick(lambda card: card.cents > 2000 and card.free > 0 and not card.meant_cents):
            self.set_price(card, card.cents / 100, "mistyped", is_a_typo=True)

    def garbled_row(self):
        """Staff edit a card's row by hand, and spoil a cell. Someone comes across it a day or two later."""
        card = self._pick(self._is_on_the_shelf)
        card.garbled = self._dice.choice(["price", "price", "quantity"])
        self.change_stock({card: -1}, "shelf", f"its {card.garbled} is garbled")

        def mend():
            card.garbled = None
            self._life.tell(card, "its row is mended")

        self._life.timeline.spawn(mend, after=self._dice.uniform(1, 2) * DAY)

    def _move_price(self, card, factor):
        if not card.meant_cents:
            self.set_price(card, card.cents * factor, "repriced")

    def _note_if_mass(self, cards, words):
        if len(cards) > _MASS:
            life = self._life
            seconds = life.shop.bulk_seconds + 5 * MINUTE
            change = life.troubles.begin(Kind.MASS_CHANGE, detail=f"{len(cards)} cards {words}")
            life.announce(f"mass change: {change.detail}")
            life.timeline.spawn(partial(self._end_backlog, change, seconds, _DELAY_A_MASS_CHANGE))

    def _is_on_the_shelf(self, card):
        count = self._life.till.count(card)
        # Of two rows, staff can't tell which has a copy that a buyer is waiting for.
        row_is_unclear = len(card.skus) > 1 and count != card.free
        return card.free > 0 and count > 0 and not row_is_unclear

    def _pick(self, suits):
        cards = self._books.cards
        if self._dice.random() < _SHARE_OF_THE_POPULAR:
            # A card that something has just happened to is on people's minds.
            lately = sorted(cards[:POPULAR], key=lambda card: -card.touched_at)
            suitable = [card for card in lately if suits(card)]
            if suitable:
                return suitable[int(len(suitable) * self._dice.random() ** 2)]
        candidates = (self._dice.choice(cards) for _ in range(500))
        return next(filter(suits, candidates), None)

    def _some(self, cards, amount, share=False):
        count = len(cards) * amount if share else amount
        return self._dice.sample(cards, min(int(count), len(cards)))

    def _recent(self, orders):
        return self._dice.choice(orders[-4:]) if orders else None
