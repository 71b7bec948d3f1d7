"""Which copies are offered for less than the shop wants, or at a cut that nobody has approved?"""

from dataclasses import dataclass
from math import inf

from tests.model.life.books import in_money
from tests.model.life.judges.hidden import REASONS, touches
from tests.model.life.judges.judge import WRITE, Judge
from tests.model.life.timeline import MINUTE
from tests.model.life.troubles import Kind

_LIVE_ALLOWANCE = 66
_EXPORT_ALLOWANCE = 3 * MINUTE
_WRITE_ON_ITS_WAY = 6


@dataclass
class Bargain:
    since: float
    quantity: int
    """The most that may be on sale until the price is right."""
    is_judged: bool = False


def needs_approval(old_cents, cents):
    return cents * 5 <= old_cents and old_cents - cents >= 1000


class Price(Judge):
    def __init__(self, life):
        super().__init__(life)
        self._open = {}
        self._standing = {}
        """The price that each listing has, or had when it sold out while a steep cut was waiting."""
        self._approved = {}
        self._wanted = {}
        self._wanted_since = {}
        self._wanted_before = {}
        self._steep_cut_seen_at = -inf

    @property
    def is_waiting(self):
        return any(not each.is_judged for each in self._open.values())

    def is_timing_a_rise(self):
        """Whether a price in a live shop is about to be late, so that the watcher must be kept awake."""
        is_timed = self.life.till.is_live and not self.troubles.since(self.now - MINUTE, *REASONS)
        return is_timed and any(self.now - each.since < _LIVE_ALLOWANCE for each in self._open.values())

    def note_approval(self, account, card):
        self._approved[account, card] = card.cents

    def awaits_approval(self, account, card):
        is_steep = needs_approval(self._standing.get((account, card), 0), card.cents)
        return is_steep and not self._is_approved(account, card, card.cents)

    @property
    def last_steep_cut_at(self):
        """When a cut last waited for approval."""
        is_waiting = any(self.awaits_approval(account, card) for account, card in self._standing)
        return self.now if is_waiting else self._steep_cut_seen_at

    def see(self, sighting):
        card = sighting.card
        if needs_approval(self._standing.get((sighting.account, card), 0), self._wanted.get(card) or inf):
            self._steep_cut_seen_at = self.now
        if self._wanted.get(card) != sighting.wanted_cents:
            self._wanted_before[card] = self._wanted.get(card)
            self._wanted[card] = sighting.wanted_cents
            self._wanted_since[card] = self.now
        if sighting.cause == WRITE and sighting.offer.quantity:
            self._check_cut(sighting)
        self._note_standing_price(sighting)
        self._check_bargain(sighting)

    def review(self):
        allowance = _LIVE_ALLOWANCE if self.life.till.is_live else _EXPORT_ALLOWANCE
        self._judge(lambda account: True, self.now - allowance)

    def after_run(self, run):
        if run.workflow == "sync_listings" and not self.life.shop.is_watched:
            self._judge(lambda account: account == run.account, run.started_at)

    def _is_approved(self, account, card, cents):
        """An approval of 2.92 also covers the 2.76 that the market has moved to since."""
        approved = self._approved.get((account, card))
        return approved is not None and approved * 0.8 <= cents <= approved * 1.25

    def _check_cut(self, sighting):
        account = sighting.account
        card = sighting.card
        old = self._standing.get((account, card))
        cents = sighting.offer.cents
        # At Snapcaster another SKU is another listing, which has no earlier price.
        may_be_new = account == "snapcaster" and len(card.skus) + len(card.former_skus) > 1
        if self._is_approved(account, card, cents) and old != cents:
            # It is used up, so that the same slip on another day needs another.
            del self._approved[account, card]
            return
        if old is None or may_be_new:
            return
        detail = f"From {in_money(old)} to {in_money(cents)}."
        if needs_approval(old, cents):
            self.fault("a steep cut went out unapproved", detail, account, card)
            return
        is_large = cents * 5 <= old * 3 and old - cents >= 25
        a_sync_has_seen_it = self.life.scheduler.sync_began_at[account] > self._wanted_since[card] - 15 * MINUTE
        is_the_watchers = self.life.till.is_live and cents == sighting.wanted_cents and not a_sync_has_seen_it
        if is_large and is_the_watchers and sighting.before.quantity:
            self.fault("a large cut went out before a full sync", detail, account, card)

    def _note_standing_price(self, sighting):
        key = (sighting.account, sighting.card)
        if sighting.offer.quantity:
            self._standing[key] = sighting.offer.cents
            return
        cut_is_waiting = sighting.wanted_cents and needs_approval(self._standing.get(key, 0), sighting.wanted_cents)
        if not cut_is_waiting:
            self._standing.pop(key, None)

    def _check_bargain(self, sighting):
        key = (sighting.account, sighting.card)
        offer = sighting.offer
        if not (offer.quantity and sighting.wanted_cents and offer.cents < sighting.wanted_cents):
            self._open.pop(key, None)
            return
        bargain = self._open.setdefault(key, Bargain(self.now, max(offer.quantity, sighting.most)))
        # An order that gives a copy back says nothing of Shopify's new price, which the watcher has a minute to find.
        may_be_unseen = self.life.till.is_live and self.now - bargain.since < _LIVE_ALLOWANCE
        if may_be_unseen and sighting.cause in self.life.markets:
            bargain.quantity = max(bargain.quantity, sighting.most)
        # These copies came in after the price rose, so whatever showed them to cardsync showed the price too.
        was_raised = offer.quantity > max(bargain.quantity, sighting.before.quantity)
        # The price may have risen once more while the write was on its way.
        has_just_risen = self.now - self._wanted_since[sighting.card] < _WRITE_ON_ITS_WAY
        was_overtaken = has_just_risen and offer.cents == self._wanted_before[sighting.card]
        # An empty export doesn't have the new price.
        flaws = {each.detail for each in self.troubles.current(Kind.BROKEN_EXPORT)}
        was_never_shown = "empty" in flaws
        if sighting.cause == WRITE and was_raised and not (was_overtaken or was_never_shown or bargain.is_judged):
            bargain.is_judged = True
            detail = f"{offer.quantity} at {in_money(offer.cents)}, where {in_money(sighting.wanted_cents)} is wanted."
            self.fault("raised at the old price", detail, *key)

    def _judge(self, is_due, since):
        troubles = self.troubles.since(since - MINUTE, *REASONS)
        if self.life.network.pace_used_up_until > since or self.troubles.since(since, Kind.NEW_WATCHER):
            return
        for (account, card), bargain in self._open.items():
            if any(touches(trouble, account) for trouble in troubles):
                continue
            if is_due(account) and bargain.since < since and not bargain.is_judged:
                bargain.is_judged = True
                cents = in_money(self.life.markets[account].offer(card).cents)
                detail = (
                    f"{cents} for {self.now - bargain.since:.0f} s, where {in_money(self._wanted[card])} is wanted."
                )
                self.fault("left below the wanted price", detail, account, card)
