"""The shop's owner, who does only what an alert or the page says, and hours later."""

from contextlib import suppress

from tests.model.life.adapter import CardsyncError
from tests.model.life.books import ACCOUNTS, in_money
from tests.model.life.days import export
from tests.model.life.timeline import HOUR, MINUTE
from tests.model.life.troubles import Kind

_IN_A_DIGEST = {
    "not_imported": "unbooked",
    "not_booked": "unbooked",
    "stale_export": "stale",
    "still open": "failure",
    "has a mistake": "settings",
}


class Person:
    def __init__(self, life, dice):
        self._life = life
        self._cardsync = life.cardsync
        self._dice = dice
        self._unread = set()
        self._is_importing = False

    def hear(self, alert):
        if alert.topic == "recovery":
            return
        if not self._unread:
            self._life.timeline.spawn(self._read_alerts, after=self._dice.uniform(2, 6) * HOUR)
        self._unread.add(alert.topic)
        if alert.topic == "digest":
            self._unread |= {topic for words, topic in _IN_A_DIGEST.items() if words in alert.body}

    def look_at_the_page(self):
        """The daily look, which a busy day pushes out. The till's files are a chore, which is often put off."""
        if self._dice.random() < 0.3:
            return
        self._answer_findings()
        if self._dice.random() < 0.6:
            self._import_till_files()
        if any(run.colour != "green" for run in self._life.scheduler.last_sync.values()):
            self._mend_and_sync()

    def _read_alerts(self):
        topics = self._unread
        self._unread = set()
        self._answer_findings()
        if "unbooked" in topics:
            self._import_till_files()
        if "settings" in topics:
            self._life.prepare_for_an_event()
            self._life.write_settings()
        if topics & {"settings", "write-back", "stop", "failure", "watcher", "stale", "other"}:
            self._mend_and_sync()

    def _answer_findings(self):
        answers = {
            "oversold": self._oversold,
            "restock_undecided": self._restock,
            "price_drop": self._price_drop,
            "product_remade": self._count,
            "reserved_late": self._count,
        }
        if self._life.till.is_live:
            answers["never_in_stock"] = self._count
        for account in ACCOUNTS:
            for finding in self._cardsync.findings(account):
                if finding.kind in answers:
                    self._life.prepare_for_an_event()
                    # The finding may have closed while the page was open.
                    with suppress(CardsyncError):
                        answers[finding.kind](account, finding)

    def _oversold(self, account, finding):
        order = self._life.books.orders[account, finding.subject]
        # The parcel has gone, so the finding only asks for a look at the shop's own orders.
        if order.state == "shipped":
            self._cardsync.dismiss(account, finding)
            return
        is_really_short = any(card.free < 0 for card in order.units)
        if order.state != "open" or order.awaits_its_refund or not is_really_short:
            return
        if not self._life.parcels.refund_an_oversold_card(order, self._life.books.by_sku[finding.sku]):
            self._life.trade.cancel(order)

    def _restock(self, account, finding):
        order = self._life.books.orders[account, finding.subject]
        if order.state == "shipped":
            # The refund was only a discount.
            self._cardsync.keep_out_of_stock(account, order.id)
            if self._life.till.is_live:
                order.changed_at = self._life.timeline.seconds
            return
        self._cardsync.return_to_stock(account, order.id)
        order.awaits_answer = order.is_reconciled = False
        order.answered_at = order.changed_at = self._life.timeline.seconds
        self._life.happen(list(order.most_units), "person", f"a person returns the cards of {order.id} to stock")

    def _count(self, account, finding):
        if self._life.parcels.count(self._life.books.by_sku[finding.sku]):
            self._cardsync.dismiss(account, finding)

    def _price_drop(self, account, finding):
        life = self._life
        card = life.books.by_sku.get(finding.sku)
        if card is None:
            return
        if card.meant_cents:
            life.trade.set_price(card, card.meant_cents, "a person corrects the price")
        elif life.till.price(card) == card.cents and finding.subject == in_money(card.cents):
            self._cardsync.dismiss(account, finding)
            life.judges.price.note_approval(account, card)
            life.happen([card], "person", f"a person approves the price at {account}")

    def _import_till_files(self):
        life = self._life
        if life.till.is_live:
            return
        if life.shop.source == "tcgplayer":
            self._do_the_morning_routine(is_careful=self._dice.random() < 0.7)
            return
        life.till.note_bookings()
        for account in ACCOUNTS:
            for name in self._cardsync.waiting_till_files(account):
                life.till.import_file(self._cardsync.till_folder(account) / name)
                self._cardsync.confirm_import(account, name)

    def _do_the_morning_routine(self, is_careful):
        """Export, download, import and confirm. On a hurried day, the last export is tried, and a file may be lost."""
        life = self._life
        if self._is_importing:
            return
        self._is_importing = True
        life.prepare_for_an_event()
        if is_careful or life.troubles.current(Kind.BROKEN_EXPORT) or self._cardsync.needs_a_fresh_export():
            export(life)
            life.timeline.sleep(20)
        file = self._cardsync.make_import_file()
        if file and not is_careful and self._dice.random() < 0.5:
            self._cardsync.settle_import_file(file[0], was_moved_live=False)
            file = self._cardsync.make_import_file()
        life.till.note_bookings()
        if file:
            name, content = file
            life.till.import_to_tcgplayer(content)
            self._cardsync.settle_import_file(name, was_moved_live=True)
        life.till.note_import_is_confirmed()
        life.announce(f"a file is imported into TCGplayer: {file and file[0]}")
        self._is_importing = False

    def close_the_books(self):
        """Deal with all that waits, so that TCGplayer has heard of every sale."""
        # The page names a sale whose row is spoilt, and leaves it out of the file until that is mended.
        for card in self._life.books.cards:
            card.garbled = None
        self._life.run_the_dags()
        self._answer_findings()
        self._life.run_the_dags()
        self._do_the_morning_routine(is_careful=True)

    def _mend_and_sync(self):
        life = self._life
        scheduler = life.scheduler
        life.timeline.sleep(MINUTE)
        life.prepare_for_an_event()
        life.write_rules()
        if life.troubles.current(Kind.BROKEN_EXPORT, Kind.STALE_EXPORT):
            life.till.export()
        life.parcels.clear_red_runs()
        scheduler.wait_for([scheduler.sync(account) for account in ACCOUNTS])
        stopped = [account for account in ACCOUNTS if scheduler.last_sync[account].colour == "stopped"]
        # The plan on the page shows changes that the owner knows to be true.
        if not life.troubles.current(Kind.BROKEN_EXPORT):
            scheduler.wait_for([scheduler.sync(account, allow_mass_change=True) for account in stopped])
