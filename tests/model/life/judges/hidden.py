"""Which cards are in stock and not on sale, with no true reason?"""

from dataclasses import dataclass

from tests.model.life.judges.judge import WRITE, Judge
from tests.model.life.timeline import DAY, HOUR, MINUTE
from tests.model.life.troubles import Kind

# A new card, and a listing that moved on the marketplace, may each wait for ten minutes.
_ALLOWANCE = 11.5 * MINUTE
_A_WRITE_TAKES = 6
# While one of these lasts, no quantity need be raised.
REASONS = tuple(kind for kind in Kind if kind != Kind.NEW_WATCHER)
# These hold raises back, but give no reason to take off a card that is there.
_NO_REASON_TO_LOWER = (Kind.BROKEN_EXPORT, Kind.STALE_EXPORT, Kind.DOUBT, Kind.BROKEN_RULES, Kind.BROKEN_SETTINGS)
# A mass change asks for nothing, and Silence holds an oversell to minutes.
_NO_QUESTIONS = ("mass_change", "oversold")
# A day, and the minutes that the task which sends the digest may take.
_TOLD_WITHIN = DAY + 5 * MINUTE


def touches(trouble, account):
    """A mistake in one account's settings is no reason for anything on another."""
    return trouble.kind != Kind.BROKEN_SETTINGS or trouble.vendor in (None, account)


@dataclass
class Shortfall:
    since: float
    was_lowered: bool
    """cardsync took the copies off without need, as against not yet having put them on."""
    is_judged: bool = False


class Hidden(Judge):
    def __init__(self, life):
        super().__init__(life)
        self._open = {}
        self._forgotten_orders = set()
        self._asked_since = {}
        self._untold = set()

    @property
    def is_waiting(self):
        return any(not each.is_judged for each in self._open.values())

    def see(self, sighting):
        key = (sighting.account, sighting.card)
        if sighting.offer.quantity >= sighting.least:
            self._open.pop(key, None)
            return
        was_lowered = sighting.cause == WRITE and sighting.offer.quantity < sighting.before.quantity
        was_lowered = was_lowered and not self._had_to_be_lowered(sighting)
        shortfall = self._open.setdefault(key, Shortfall(self.now, was_lowered))
        shortfall.was_lowered |= was_lowered

    def review(self):
        self._judge(lambda account: True, self.now - _ALLOWANCE, _ALLOWANCE)

    def after_run(self, run):
        if run.workflow == "sync_listings" and not self.life.shop.is_watched:
            self._judge(lambda account: account == run.account, run.started_at - _ALLOWANCE, None)
        if run.workflow == "sync_listings" and run.colour == "green":
            self._find_cards_without_a_reason(run)
        if run.workflow == "reconcile_orders" and run.colour == "green":
            self._find_unasked_questions(run)

    def has_questions(self):
        has_garbled_rows = any(card.garbled for card in self.life.books.cards)
        return has_garbled_rows or any(self.life.cardsync.findings(account) for account in self.life.markets)

    def check_who_was_told(self):
        """Whatever the page has shown for a day must have been in an alert of that day."""
        life = self.life
        on_the_page = [(account, finding) for account in life.markets for finding in life.cardsync.findings(account)]
        self._asked_since = {each: self._asked_since.get(each, self.now) for each in on_the_page}
        bodies = [alert.body for alert in life.scheduler.alerts if alert.at > self.now - _TOLD_WITHIN]
        for (account, finding), since in self._asked_since.items():
            if self.now - since < DAY - MINUTE or finding.kind in _NO_QUESTIONS or finding in self._untold:
                continue
            if not any(f"/accounts/{account}/findings?kind={finding.kind}" in body for body in bodies):
                self._untold.add(finding)
                self.fault("waits for a person who wasn't told", f"{finding}.", account)

    def _had_to_be_lowered(self, sighting):
        """Whether that write was right by all that cardsync knew. The listing then only waits to be raised."""
        card = sighting.card
        account = sighting.account
        # While a marketplace's orders are not all read, only 0 is a safe quantity to send there.
        outages = self.troubles.since(self.now - MINUTE, Kind.OUTAGE, Kind.WRONG_CLOCK, Kind.RUSH)
        if not sighting.offer.quantity and any(outage.vendor in (None, account) for outage in outages):
            return True
        # A copy came in while the write for a sale was on its way.
        was_just_ordered = any(order.changed_at > self.now - MINUTE for order in card.orders)
        has_just_sold = was_just_ordered or card.fell_at > self.now - MINUTE
        if has_just_sold and card.rose_at > self.now - _A_WRITE_TAKES:
            return True
        # Shopify shows that a product is gone before it shows the new one.
        if not sighting.offer.quantity and card.remade_at > self.now - MINUTE:
            return True
        # At Snapcaster, a renamed card is one listing that goes and another that is new.
        if self.life.markets[account].lacks_the_new_sku(card):
            return True
        # There, each of a card's two rows has a listing. One can have fallen while the other's rise is held back.
        has_two_listings = account == "snapcaster" and len(card.skus) > 1
        if has_two_listings and card.fell_at > self.life.till.oldest_reading_at(card):
            return True
        fall = sighting.before.quantity - sighting.offer.quantity
        if has_two_listings and not self.life.till.is_live and fall <= self.life.till.held_although_booked(card):
            return True
        # A copy that came in with hundreds of others is seen later than an order.
        if was_just_ordered and self.troubles.current(Kind.MASS_CHANGE):
            return True
        # A marketplace may put a cancelled card back by itself. cardsync can't tell, so to send it would be a raise.
        return self._has_just_been_given_back(sighting)

    def _has_just_been_given_back(self, sighting):
        card = sighting.card
        its_orders = [order for order in card.orders if order.account == sighting.account]
        # With no watcher, this write is the first since the last sync.
        last_sync = None if self.life.shop.is_watched else self.life.scheduler.last_sync.get(sighting.account)
        since = (last_sync.started_at if last_sync else self.now) - _ALLOWANCE
        # An order that changed during an outage is news only at its end.
        outages = [each for each in self.troubles.since(since, Kind.OUTAGE) if each.vendor == sighting.account]
        since = min([since, *(outage.start for outage in outages)])
        recent = [order for order in its_orders if order.changed_at > since]
        given_back = sum(order.most_units[card] - order.units[card] for order in recent)
        return sighting.before.quantity - sighting.offer.quantity <= given_back

    def has_a_card_due_within(self, seconds):
        return any(self._without_a_reason(lambda account: True, self.now + seconds - _ALLOWANCE, _ALLOWANCE))

    def _judge(self, is_due, since, allowance):
        for account, card, shortfall in self._without_a_reason(is_due, since, allowance):
            shortfall.is_judged = True
            offered = self.life.markets[account].offer(card).quantity
            detail = f"{offered} on sale of {self.life.till.least(card)}, for {self.now - shortfall.since:.0f} s."
            self.fault("taken off" if shortfall.was_lowered else "not put on sale", detail, account, card)

    def _without_a_reason(self, is_due, since, allowance):
        """Each shortfall that has had no reason since that moment."""
        troubles = self.troubles.since(since, *REASONS)
        for (account, card), shortfall in self._open.items():
            if shortfall.is_judged or not is_due(account) or card.touched_at > since:
                continue
            was_lowered_by_this_sync = allowance is None and shortfall.was_lowered
            if shortfall.since > since and not was_lowered_by_this_sync:
                continue
            reasons = {trouble.kind for trouble in troubles if touches(trouble, account)}
            if reasons - set(_NO_REASON_TO_LOWER if shortfall.was_lowered else ()):
                continue
            # The judges may have heard of a write-back only after they saw the listing.
            is_short = self.life.markets[account].offer(card).quantity < self.life.till.least(card)
            if is_short and not self.life.judges.price.awaits_approval(account, card):
                yield account, card, shortfall

    def _find_cards_without_a_reason(self, run):
        """A card that has long been in stock and off sale must say why, however good that reason is."""
        since = run.started_at - _ALLOWANCE
        # An order may have emptied the listing that cardsync could not know of.
        if self.troubles.since(since, *REASONS):
            return
        market = self.life.markets[run.account]
        unexplained = self.life.cardsync.stocked_without_a_reason(run.account)
        for card in self.life.books.cards:
            is_settled = card.touched_at < since and (run.account, card) not in self._open
            if is_settled and unexplained.intersection(card.skus) and not market.offer(card).quantity:
                self.fault("off sale with no reason given", "cardsync_listings has none.", run.account, card)

    def _find_unasked_questions(self, run):
        """A Mana Pool order that was refunded keeps its cards off sale, so someone must be asked about it."""
        asked = {finding.subject for finding in self.life.cardsync.findings(run.account)}
        for order in self.life.books.with_state("cancelled", "manapool"):
            is_overdue = order.awaits_answer and run.started_at - order.changed_at > DAY + HOUR
            if run.account != order.account or not is_overdue or order.id in asked or order in self._forgotten_orders:
                continue
            self._forgotten_orders.add(order)
            for card in order.most_units:
                if self.life.markets["snapcaster"].offer(card).quantity < self.life.till.most(card):
                    self.fault("waits for a person who wasn't asked", f"Order {order.id}.", order.account, card)
