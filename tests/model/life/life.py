"""One shop, its cardsync and its judges, and the days that they live through."""

import logging
import random
import tempfile
from collections import deque
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import yaml

from cardsync_sandbox import Sandbox
from tests.model.life.adapter import Cardsync
from tests.model.life.books import ACCOUNTS, Books, Card, in_money
from tests.model.life.export_till import ExportTill
from tests.model.life.judges import Judges
from tests.model.life.markets import ManaPool, Snapcaster
from tests.model.life.mishaps import Mishaps
from tests.model.life.network import Network
from tests.model.life.parcels import Parcels
from tests.model.life.person import Person
from tests.model.life.scheduler import Scheduler
from tests.model.life.shopify_till import ShopifyTill
from tests.model.life.timeline import DAY, HOUR, Timeline, in_words
from tests.model.life.trade import POPULAR, Trade
from tests.model.life.troubles import Kind, Troubles
from tests.model.life.vigil import Vigil

log = logging.getLogger(__name__)

_CURRENCIES = {"snapcaster": "CAD", "manapool": "USD"}
_CARDS_STILL_TO_COME = 200
_MEMORY = Path("/dev/shm")


@contextmanager
def open_life(shop, seed, database=None):
    """A shop that has just gone live."""
    timeline = Timeline()
    with (
        tempfile.TemporaryDirectory(prefix="cardsync-life-", dir=_MEMORY if _MEMORY.is_dir() else None) as folder,
        Sandbox(now=timeline.now) as box,
    ):
        life = Life(shop, seed, timeline, box, Path(folder), database or f"sqlite:///{folder}/ledger.db")
        with life.cardsync.on_the_timeline(life.network.carry, seed):
            life.go_live()
            yield life


class Life:
    def __init__(self, shop, seed, timeline, box, folder, database):
        self.shop = shop
        self.seed = seed
        self.timeline = timeline
        self.box = box
        self.folder = folder
        self.dice = self.dice_for("shop")
        self.news = deque(maxlen=20)
        self.on_work = lambda: None
        self.books = Books()
        self.troubles = Troubles(timeline)
        self.markets = {"snapcaster": Snapcaster(box.snapcaster, self.books), "manapool": ManaPool(box.manapool)}
        self.till = ShopifyTill(self) if shop.source == "shopify" else ExportTill(self)
        self.network = Network(box, timeline, self.troubles, self.dice_for("network"), self._see_request)
        self.cardsync = Cardsync(box, timeline, database, folder, {name: self._settings(name) for name in ACCOUNTS})
        self.scheduler = Scheduler(self, self.dice_for("scheduler"))
        self.judges = Judges(self)
        self.vigil = Vigil(self)
        self.person = Person(self, self.dice_for("person"))
        self.trade = Trade(self, self.dice_for("trade"))
        self.parcels = Parcels(self, self.dice_for("parcels"))
        self.mishaps = Mishaps(self, self.dice_for("mishaps"))
        self._unstocked = deque(self._make_card(number) for number in range(1, shop.cards + _CARDS_STILL_TO_COME))
        self._steep_moves = []
        self._good_sync_began_at = dict.fromkeys(ACCOUNTS, 0)

    def dice_for(self, purpose):
        """Each part has dice of its own, so that a change in cardsync leaves the calendar as it was."""
        return random.Random(f"{self.shop.name} {self.seed} {purpose}")

    def go_live(self):
        self.write_settings()
        for card in self._unstocked:
            for market in self.markets.values():
                market.add_to_catalog(card)
        for _ in range(self.shop.cards):
            self.stock_a_new_card()
        by_hand = self.books.cards[POPULAR]
        by_hand.override_cents = by_hand.cents + 100
        self.write_rules()
        self.timeline.sleep(HOUR)
        if self.shop.source == "two exports":
            self.till.export(sealed=True)
        if not self.till.is_live:
            self.till.export()
        self.judges.observe(self.books.cards, "shelf")
        self.timeline.sleep(HOUR)
        self.run_the_dags()
        self.timeline.spawn(self.scheduler.maintain)
        if self.shop.is_watched:
            self.timeline.spawn(self.scheduler.keep_watching)
            self.timeline.spawn(self.vigil.keep)
            self.vigil.stir()

    def stock_a_new_card(self):
        card = self._unstocked.popleft()
        self.books.cards.append(card)
        self.till.add_card(card)
        return card

    def run_the_dags(self):
        """As at two in the morning, when each account's sync and reconciliation start together."""
        scheduler = self.scheduler
        if any(order.awaits_its_refund for order in self.books.orders.values()):
            self.parcels.send_refunds()
        scheduler.wait_for([start(name) for name in ACCOUNTS for start in (scheduler.sync, scheduler.reconcile)])

    def write_settings(self):
        self.cardsync.save_settings(yaml.safe_dump(self.cardsync.settings_as_meant()))
        if self.troubles.current(Kind.BROKEN_SETTINGS):
            self.troubles.end(Kind.BROKEN_SETTINGS)
            self.announce("the settings are mended")
            self.vigil.stir()

    def write_rules(self, is_broken=False):
        card = self.books.cards[POPULAR]
        price = "#N/A" if is_broken else in_money(card.override_cents)
        (self.folder / "prices.csv").write_text(f"sku,price\n{card.skus[0]},{price}\n")
        if is_broken:
            self.troubles.begin(Kind.BROKEN_RULES)
            self.announce("a cell of the rule file is broken")
        elif self.troubles.current(Kind.BROKEN_RULES):
            self.troubles.end(Kind.BROKEN_RULES)
            self.announce("the rule file is mended")

    # Telling the judges, and whoever reads their faults

    def tell(self, card, text):
        card.story.append((self.timeline.seconds, text))
        log.debug("%s  %s %s", in_words(self.timeline.seconds), card.skus[0], text)

    def announce(self, text):
        self.news.append((self.timeline.seconds, f"[{text}]"))
        log.info("%s  %s", in_words(self.timeline.seconds), text)

    def happen(self, cards, cause, text):
        for card in cards:
            card.touched_at = self.timeline.seconds
            self.tell(card, text)
        self.judges.observe(cards, cause)
        self.vigil.stir()

    def have_trouble(self, kind, vendor, seconds, detail=""):
        self.troubles.begin(kind, vendor, seconds, detail)
        self.announce(" ".join(filter(None, [f"{kind} for {seconds:.0f} s:", vendor, detail])))
        self.vigil.stir()
        self.timeline.spawn(self.vigil.stir, after=seconds)

    def prepare_for_an_event(self):
        """Let a dozing watcher get back into its stride, so that the event finds it as it would be."""
        seconds = self.dice.uniform(1.5, 3) if self.vigil.was_awake_lately else self.dice.uniform(8, 12)
        self.timeline.rouse(seconds + 1)
        self.timeline.sleep(seconds)
        self.timeline.spawn(self.vigil.stir)

    def weigh_price(self, card, old_cents):
        """Note a doubt if the steep moves of the last two days come near to what the guard must stop."""
        is_steep = card.cents * 5 <= old_cents * 3 or card.cents * 3 >= old_cents * 5
        if not is_steep or abs(card.cents - old_cents) < 25:
            return
        now = self.timeline.seconds
        self._steep_moves = [move for move in self._steep_moves if move[0] > now - 2 * DAY]
        # At Snapcaster, each of a card's rows is a listing, and the guard counts listings.
        value = max(card.cents, old_cents) * max(card.free, 1)
        self._steep_moves += [(now, value / len(card.skus))] * len(card.skus)
        listed_value = sum(each.cents * each.free for each in self.books.cards if each.game == "mtg")
        if len(self._steep_moves) >= 3 and sum(value for _, value in self._steep_moves) > listed_value * 0.07:
            self.doubt("prices")

    def doubt(self, what):
        """The guard may stop a sync, until every account has had a good one."""
        if not self.troubles.current(Kind.DOUBT):
            self.announce(f"the guard may doubt the {what}")
        self.troubles.begin(Kind.DOUBT, detail=what)

    def after_run(self, run):
        self.judges.after_run(run)
        if run.workflow == "send_commands":
            self.parcels.after_commands(run)
        if run.workflow == "sync_listings" and run.colour == "green":
            self._good_sync_began_at[run.account] = run.started_at
            all_synced_since = min(self._good_sync_began_at.values())
            for trouble in self.troubles.current(Kind.DOUBT, Kind.RESTORE):
                if trouble.start < all_synced_since:
                    trouble.end = self.timeline.seconds
            self.till.note_good_syncs(all_synced_since)
        self.vigil.stir()

    def _see_request(self, vendor, request):
        if vendor == "manapool":
            log.debug("%s  [%s %s]", in_words(self.timeline.seconds), request.method, request.path)
        written = self.markets[vendor].written_in(request) if vendor in self.markets else ()
        self.judges.observe_write(vendor, written)
        if vendor == "shopify":
            self.till.note_bookings()
        if request.path.endswith("/refunds"):
            self.parcels.note_refunds()
        is_work = any(part in request.path for part in ("/orders/", "inventoryAdjust", "/files/", "/batch"))
        if written or is_work:
            self.vigil.note_work()
            self.on_work()

    def _settings(self, account):
        pricing = {"overrides": {"path": str(self.folder / "prices.csv")}, "currency": self.till.currency}
        if self.till.currency != _CURRENCIES[account]:
            pricing["exchange_rate"] = 1
        settings = {"inventory": self.till.settings | {"watch": self.shop.is_watched}, "pricing": pricing}
        if self.shop.batch_size:
            settings["api"] = {"batch_size": self.shop.batch_size}
        return settings

    def _make_card(self, number):
        dice = self.dice
        cents = partial(dice.randint, 100, 1500)
        if dice.random() < self.shop.share_of_pennies:
            cents = partial(dice.randint, 2, 9)
        if number <= POPULAR and number % 2:
            cents = partial(dice.randint, 2500, 9000)
        game = "pokemon" if number % 13 == 4 else "mtg"
        if self.shop.source == "two exports" and number % 20 == 19:
            game = "sealed"
        return Card(number, game, cents(), self.shop.copies(dice))
