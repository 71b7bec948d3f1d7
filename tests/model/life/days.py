"""A shop's calendar. A day's events are drawn by chance, and fall in a few short, busy stretches."""

from functools import partial

from tests.model.life.export_till import FLAWS
from tests.model.life.timeline import DAY, HOUR, MINUTE

_NIGHTLY = 2 * HOUR
# These tend to begin a stretch, so that others fall while they last.
_LASTING = (
    *("outage", "late_orders", "wrong_clock", "broken_rules", "broken_settings", "sync_by_hand"),
    *("stock_count", "intake", "repricing", "shipping", "new_location"),
)


def live(life, days):
    for day in range(days):
        live_a_day(life, day)
    take_stock(life)


def take_stock(life):
    """At the end, a TCGplayer seller stops selling, imports one more file, and counts the shelf."""
    if life.shop.source == "tcgplayer":
        life.on_work = lambda: None
        life.timeline.sleep(HOUR)
        life.person.close_the_books()
        life.judges.money.compare_count_with_shelf()


def live_a_day(life, day):
    """Live until five the next morning, when the nightly runs have ended."""
    dice = life.dice_for(f"day {day}")
    _plan_routine(life, day, dice)
    _plan_events(life, day, dice)
    life.on_work = _ImpulseBuyers(life, dice).notice_work
    life.timeline.sleep_until((day + 1) * DAY + 5 * HOUR)
    life.troubles.forget_before((day - 3) * DAY)
    life.cardsync.prune()


class _ImpulseBuyers:
    """A few of a day's buyers come just when cardsync is at work, which the calendar alone would seldom arrange."""

    def __init__(self, life, dice):
        self._life = life
        self._dice = dice
        self._left = 4

    def notice_work(self):
        if self._left and self._dice.random() < 0.05:
            self._left -= 1
            sale = self._dice.choice(["counter_sale", "snapcaster_sale", "manapool_sale"])
            self._life.timeline.spawn(partial(_happen, self._life, sale))


def _plan_routine(life, day, dice):
    midnight = day * DAY
    _at(life, midnight + 6 * HOUR, life.mishaps.back_up)
    _at(life, midnight + dice.uniform(9, 17) * HOUR, life.person.look_at_the_page)
    _at(life, midnight + DAY + _NIGHTLY, life.run_the_dags)
    if life.shop.source == "two exports":
        _at(life, midnight + dice.uniform(18, 24) * HOUR, partial(_export, life))
        if day % 7 == 6:
            _at(life, midnight + 8 * HOUR, partial(_export, life, sealed=True))
    if life.shop.source == "tcgplayer":
        for _ in range(dice.choice([0, 1, 1, 2])):
            _at(life, midnight + dice.uniform(6, 26) * HOUR, partial(_export, life))


def _plan_events(life, day, dice):
    midnight = day * DAY
    # Buyers don't sleep, so the last stretch falls while the nightly runs are reading or sending.
    night = midnight + DAY + _NIGHTLY + dice.choice([0, life.shop.bulk_seconds]) + dice.uniform(0, 40)
    stretches = [midnight + dice.uniform(9, 14) * HOUR, midnight + dice.uniform(14, 21) * HOUR, night]
    lengths = [dice.choice([20, 40, 2 * MINUTE]) for _ in stretches]
    for name, times_a_day in life.shop.events.items():
        for _ in range(_how_often(dice, times_a_day)):
            stretch = dice.randrange(len(stretches))
            is_early = name in _LASTING and dice.random() < 0.7
            offset = dice.uniform(-15, 5) if is_early else dice.uniform(0, lengths[stretch])
            _at(life, stretches[stretch] + offset, partial(_happen, life, name))


def _how_often(dice, mean):
    count = 0
    elapsed = dice.expovariate(mean)
    while elapsed < 1:
        count += 1
        elapsed += dice.expovariate(mean)
    return count


def _happen(life, name):
    # An outage may already be there when the watcher's next run begins.
    if name != "outage":
        life.prepare_for_an_event()
    actor = next(each for each in (life.trade, life.parcels, life.mishaps) if hasattr(each, name))
    getattr(actor, name)()


def _export(life, sealed=False):
    life.prepare_for_an_event()
    export(life, sealed, may_be_broken=not sealed)


def export(life, sealed=False, may_be_broken=False):
    # Something changes in any real export, so no two have the same bytes.
    card = life.dice.choice([card for card in life.books.cards[20:] if (card.game == "sealed") == sealed])
    if not card.meant_cents:
        life.trade.set_price(card, card.cents + 1, "repriced")
    is_broken = may_be_broken and life.dice.random() < 0.2
    life.till.export(life.dice.choice(FLAWS) if is_broken else None, sealed)


def _at(life, moment, work):
    life.timeline.spawn(work, after=moment - life.timeline.seconds)
