"""The six judges. They see the sandbox, the alerts, the runs' colours and the till's files, and never the ledger."""

from tests.model.life.books import in_money
from tests.model.life.judges.exposure import Exposure
from tests.model.life.judges.hidden import Hidden
from tests.model.life.judges.judge import WRITE, Sighting
from tests.model.life.judges.money import Money
from tests.model.life.judges.noise import Noise
from tests.model.life.judges.price import Price
from tests.model.life.judges.silence import Silence
from tests.model.life.markets import Offer


class Judges:
    def __init__(self, life):
        self._life = life
        self._offers = {}
        self.exposure = Exposure(life)
        self.hidden = Hidden(life)
        self.price = Price(life)
        self.money = Money(life)
        self.silence = Silence(life)
        self.noise = Noise(life)
        self.all = (self.exposure, self.hidden, self.price, self.money, self.silence, self.noise)

    @property
    def is_waiting(self):
        return any(judge.is_waiting for judge in self.all)

    def observe(self, cards, cause):
        for account in self._life.markets:
            for card in cards:
                self._see(account, card, cause)

    def observe_write(self, account, cards):
        life = self._life
        for card in cards:
            offer = life.markets[account].offer(card)
            price = f" at {in_money(offer.cents)}" if offer.quantity else ""
            life.tell(card, f"{life.timeline.current.process.name} leaves {offer.quantity}{price} on {account}")
            self._see(account, card, WRITE)

    def review(self):
        for judge in self.all:
            judge.review()

    def after_run(self, run):
        for judge in self.all:
            judge.after_run(run)

    def _see(self, account, card, cause):
        market = self._life.markets[account]
        if not market.takes(card):
            return
        till = self._life.till
        before = self._offers.get((account, card), Offer())
        offer = self._offers[account, card] = market.offer(card)
        wanted = card.override_cents or till.price(card)
        sighting = Sighting(account, card, cause, before, offer, till.most(card), till.least(card), wanted)
        for judge in self.all:
            judge.see(sighting)
