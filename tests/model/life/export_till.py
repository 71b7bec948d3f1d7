"""A till that cardsync knows only by its exports, and that learns of online sales only from cardsync's files."""

import csv
import os
from collections import Counter
from dataclasses import dataclass, replace

from tests.model.life.books import ACCOUNTS, in_money
from tests.model.life.timeline import DAY, HOUR
from tests.model.life.troubles import Kind
from tests.support.tcgplayer import move_to_live, staged

FLAWS = ("cut short", "empty", "one game only", "prices x100", "prices /100", "1,000 of each")
_TCGPLAYER = (
    *("TCGplayer Id", "Product Line", "Set Name", "Product Name", "Number", "Condition"),
    *("TCG Marketplace Price", "Total Quantity", "Add to Quantity"),
)
_NATIVE = ("sku", "game", "set", "name", "number", "condition", "price", "quantity", "tcgplayer_sku")
_GAMES = {"mtg": "Magic", "pokemon": "Pokemon", "sealed": "Lorcana"}


@dataclass(frozen=True)
class Reading:
    """What was true of a card when an export was made."""

    at: float
    owned: int
    booked: int
    """Its online sales that the till had subtracted."""
    cents: int
    is_readable: bool


_ABSENT = Reading(0, 0, 0, 0, True)


class ExportTill:
    """A card's `readings` go back to the last export that every account is known to have used."""

    is_live = False

    def __init__(self, life):
        self._life = life
        self._has_two_files = life.shop.source == "two exports"
        self.currency = "CAD" if self._has_two_files else "USD"
        self._singles = life.folder / "singles.csv"
        self._sealed = life.folder / "sealed.csv"
        self._counts = Counter()
        self._readings = {}
        self._last_readable = Counter()
        """Of each card's last row, which is the one that gets garbled, the count that an export last showed."""
        self._files_seen = {}
        self._falls = []
        self._rises = []
        self.unimported = {}
        """When each till file that the till lacks was first seen."""
        self.exported_at = 0
        self._doubts = []

    @property
    def settings(self):
        if self._has_two_files:
            return {"sources": [{"path": str(self._singles)}, {"path": str(self._sealed), "max_age_hours": 10 * 24}]}
        return {"path": str(self._singles)}

    # What staff do

    def add_card(self, card):
        self._life.books.give_sku(card, f"C{card.number}" if self._has_two_files else str(card.tcgplayer_sku))
        self._counts[card.skus[0]] = card.owned
        self._readings[card] = [_ABSENT]

    def add_row(self, card):
        self._life.books.give_sku(card, f"{card.skus[-1]}B")

    def rename(self, card):
        old = card.skus.pop()
        card.former_skus.append(old)
        self._life.books.give_sku(card, f"{old}N")
        self._counts[card.skus[-1]] = self._counts.pop(old, 0)

    def count(self, card):
        return sum(self._counts[sku] for sku in card.skus)

    def move(self, card, units):
        for _ in range(-units):
            self._counts[max(card.skus, key=self._counts.__getitem__)] -= 1
        if units > 0:
            self._counts[min(card.skus, key=self._counts.__getitem__)] += units

    def reprice(self, card):
        """The next export has the new price."""

    def import_file(self, path):
        if self.unimported.pop(path, None) is None:
            return
        for order, card, sku, change in self._files_seen[path]:
            can_take_it = sku in card.skus and self._counts[sku] + change >= 0
            if can_take_it:
                self._counts[sku] += change
            else:
                self.move(card, change)
            order.imported[card] -= change
            order.imported_at = self._life.timeline.seconds
            self._life.tell(card, f"the till imports {change:+} for {order.id}")

    def import_to_tcgplayer(self, content):
        """Import To Staged, and Move to Live."""
        life = self._life
        for sku, cents in move_to_live(staged(content, _TCGPLAYER), self._counts).items():
            card = life.books.by_sku[sku]
            life.tell(card, f"TCGplayer imports its row, and counts {self.count(card)}")
            if cents != card.cents:
                life.trade.set_price(card, cents, "an import puts an older price back")

    def note_import_is_confirmed(self):
        """The file doesn't name orders, so a card's sales count as imported once its count has them all."""
        left_out = set()
        for card in self._life.books.cards:
            told = sum(order.sent_to_till[card] for order in card.orders)
            if card.owned - self.count(card) != told:
                left_out.add(card)
                continue
            for order in card.orders:
                if order.imported[card] != order.sent_to_till[card] or order.imported_at < order.changed_at:
                    order.imported[card] = order.sent_to_till[card]
                    order.imported_at = self._life.timeline.seconds
        for path in list(self.unimported):
            if not any(card in left_out for _, card, _, _ in self._files_seen[path]):
                del self.unimported[path]

    def export(self, flaw=None, sealed=False):
        life = self._life
        cards = [card for card in life.books.cards if (card.game == "sealed") == sealed]
        self._write(self._sealed if sealed else self._singles, self._rows(cards, flaw))
        self._weigh(cards)
        for card in cards:
            self._read(card)
        if not sealed:
            self.exported_at = life.timeline.seconds
            life.troubles.end(Kind.BROKEN_EXPORT, Kind.STALE_EXPORT)
        if flaw:
            life.troubles.begin(Kind.BROKEN_EXPORT, detail=flaw)
        if not self._has_two_files:
            # It goes stale unless another follows it.
            life.timeline.spawn(self._note_staleness, after=48 * HOUR)
        self._doubts = life.troubles.current(Kind.BROKEN_EXPORT, Kind.DOUBT)
        life.announce(f"export of {'sealed product' if sealed else 'singles'}: {flaw or 'sound'}")
        life.judges.observe(life.books.cards, "export")

    def _note_staleness(self):
        if self._life.timeline.seconds - self.exported_at >= 48 * HOUR - 1:
            self._life.troubles.begin(Kind.STALE_EXPORT)

    def _rows(self, cards, flaw):
        if flaw == "empty":
            return []
        if flaw == "cut short":
            cards = cards[: self._life.dice.choice([3, len(cards) // 2])]
        if flaw == "one game only":
            cards = [card for card in cards if card.game == "mtg"]
        return [self._row(card, sku, flaw) for card in cards for sku in card.skus]

    def _row(self, card, sku, flaw):
        cents = {"prices x100": card.cents * 100, "prices /100": max(card.cents // 100, 1)}.get(flaw, card.cents)
        cells = {"price": in_money(cents), "quantity": 1000 if flaw == "1,000 of each" else self._counts[sku]}
        if card.garbled and sku == card.skus[-1]:
            cells[card.garbled] = "#REF!"
        condition = "Unopened" if card.game == "sealed" else "Near Mint"
        last = card.tcgplayer_sku if self._has_two_files else 0
        return [sku, _GAMES[card.game], "SIM", card.name, card.number, condition, *cells.values(), last]

    def _write(self, path, rows):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([_NATIVE if self._has_two_files else _TCGPLAYER, *rows])
        moment = self._life.timeline.now().timestamp()
        os.utime(path, (moment, moment))

    def _read(self, card):
        readings = self._readings[card]
        reading = Reading(
            self._life.timeline.seconds, card.owned, card.owned - self.count(card), card.cents, not card.garbled
        )
        if card.garbled == "quantity":
            # Nobody can tell from this export that a copy has gone.
            unseen = max(self._last_readable[card] - self._counts[card.skus[-1]], 0)
            has_another_row = len(card.skus) > 1
            most_owned = max(card.owned + unseen * has_another_row, *(each.owned for each in readings))
            reading = replace(reading, owned=most_owned)
        else:
            self._last_readable[card] = self._counts[card.skus[-1]]
        if (reading.owned, reading.cents) != (readings[-1].owned, readings[-1].cents):
            self._life.tell(card, f"exported: {self.count(card)} at {in_money(card.cents)}")
        readings.append(reading)

    def _weigh(self, cards):
        """Note a doubt if the export's true changes come near to what the guard must take for a broken one."""
        life = self._life
        now = life.timeline.seconds
        fewer = more = 0
        for card in cards:
            last = self._readings[card][-1]
            before = last.owned - card.sold
            if before > 0:
                fewer += card.free * 2 <= before
                more += card.free >= before * 2
                life.weigh_price(card, last.cents)
        # Counts that fall are a day's trade, and add up only over the exports that one sync may meet together.
        self._falls = [each for each in self._falls if each[0] > now - (HOUR if life.shop.is_watched else 2 * DAY)]
        self._falls.append((now, fewer))
        self._rises = [each for each in self._rises if each[0] > now - 2 * DAY]
        self._rises.append((now, more))
        in_stock = sum(card.free > 0 and card.game == "mtg" for card in life.books.cards)
        most = max(sum(count for _, count in moves) for moves in (self._falls, self._rises))
        if most > max(18, in_stock * 0.08):
            life.doubt("quantities")

    # What the judges ask

    def known_free(self, card):
        """The copies that no buyer is waiting for, as far as cardsync could know."""
        # A stop for its prices holds back none of an export's reductions.
        if all("prices" in doubt.detail for doubt in self._doubts):
            return self._readings[card][-1].owned - card.sold
        return max(each.owned for each in self._readings[card]) - card.sold

    def may_seem_short(self, card):
        """Whether some export that cardsync may be going by has fewer copies than were sold."""
        kept = card.owned - card.surely_free
        return any(each.owned < kept for each in self._readings[card] if each is not _ABSENT)

    def held_although_booked(self, card):
        """The sales that an export's counts are lower for, and that are still held because the guard stopped it."""
        readings = self._believable(card)
        return max(readings[-1].booked - readings[0].booked, 0)

    def oldest_reading_at(self, card):
        return self._readings[card][0].at

    def most(self, card):
        return max(self.known_free(card), 0)

    def least(self, card):
        """The copies that nothing entitles cardsync to keep back."""
        readings = self._believable(card)
        if not all(each.is_readable for each in readings):
            return 0
        oldest = readings[0]
        # An export that the guard stops ends no hold, although its counts are already lower for those sales.
        owned = min(each.owned - max(each.booked - oldest.booked, 0) for each in readings)
        return max(owned - sum(_kept_for(order, card, oldest) for order in card.orders), 0)

    def price(self, card):
        """None if the export gives no price that can be read."""
        reading = self._readings[card][-1]
        return reading.cents if reading.is_readable and reading is not _ABSENT else None

    def note_bookings(self):
        """Note the rows of each new till file on the orders that they name."""
        life = self._life
        for account in ACCOUNTS:
            for path in sorted(life.cardsync.till_folder(account).glob("*.csv")):
                if path not in self._files_seen:
                    self._note_file(account, path)

    def note_good_syncs(self, since):
        """Every account has been synced since that moment, so no export from before its last one matters."""
        for readings in self._readings.values():
            while len(readings) > 1 and readings[1].at < since:
                del readings[0]
        self._falls = [each for each in self._falls if each[0] >= since]
        self._doubts = self._life.troubles.current(Kind.BROKEN_EXPORT, Kind.DOUBT)
        self._life.judges.observe(self._life.books.cards, "export")

    def _believable(self, card):
        readings = self._readings[card]
        return readings if self._doubts else readings[-1:]

    def _note_file(self, account, path):
        books = self._life.books
        self._files_seen[path] = []
        self.unimported[path] = self._life.timeline.seconds
        for row in csv.DictReader(path.read_text("utf-8-sig").splitlines()):
            order = books.orders[account, row["order_id"]]
            card = books.by_sku[row["sku"]]
            change = int(row["change"])
            order.sent_to_till[card] -= change
            order.strike_void_rows()
            order.is_in_a_till_file = True
            self._files_seen[path].append((order, card, row["sku"], change))
            self._life.tell(card, f"till row of {change:+} for {order.id}")
            self._life.judges.observe([card], "export")


def _kept_for(order, card, reading):
    """The units that the order may keep off sale. Cards that it gave back stay off until an export shows them."""
    export_shows_it = order.imported[card] == order.units[card] and order.imported_at < reading.at
    if order.may_keep_its_cards or (order.is_in_a_till_file and not export_shows_it):
        return order.most_units[card]
    return order.units[card]
