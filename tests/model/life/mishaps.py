"""What goes wrong around cardsync: vendors, workers, clocks, files and the ledger."""

import yaml

from tests.model.life.books import ACCOUNTS
from tests.model.life.export_till import FLAWS
from tests.model.life.timeline import HOUR, MINUTE
from tests.model.life.troubles import Kind


class Mishaps:
    def __init__(self, life, dice):
        self._life = life
        self._dice = dice
        self._backup = None
        self._backed_up_at = 0

    def outage(self):
        vendors = [*ACCOUNTS, "shopify"] if self._life.till.is_live else ACCOUNTS
        how = self._dice.choice(["is down", "hangs", "hangs", "loses replies"])
        seconds = self._dice.choice([20, 3 * MINUTE, 3 * MINUTE, 20 * MINUTE])
        self._life.have_trouble(Kind.OUTAGE, self._dice.choice(vendors), seconds, how)

    def late_orders(self):
        life = self._life
        if life.troubles.current(Kind.LATE_ORDERS):
            return
        account = self._dice.choice(ACCOUNTS)
        seconds = self._dice.uniform(1, 5) * MINUTE
        life.markets[account].delay_orders(seconds)
        life.timeline.spawn(lambda: life.markets[account].delay_orders(0), after=seconds)
        life.have_trouble(Kind.LATE_ORDERS, account, seconds)

    def kill(self):
        scheduler = self._life.scheduler
        if scheduler.workers:
            scheduler.kill(self._dice.choice(list(scheduler.workers)), self._dice.choice([10, 10, 10, 25 * MINUTE]))

    def wrong_clock(self):
        life = self._life
        clock = life.cardsync.clock
        if clock.error:
            return
        clock.error = self._dice.choice([5 * HOUR, 5 * HOUR, -10 * MINUTE])
        seconds = self._dice.uniform(20, 90)
        life.have_trouble(Kind.WRONG_CLOCK, None, seconds, f"by {clock.error} s")
        life.timeline.spawn(lambda: setattr(clock, "error", 0), after=seconds)

    def broken_rules(self):
        self._life.write_rules(is_broken=True)

    def broken_settings(self, where=None):
        life = self._life
        if life.troubles.current(Kind.BROKEN_SETTINGS):
            return
        where = where or self._dice.choice(["account", "inventory", "top", "syntax"])
        account = self._dice.choice(ACCOUNTS) if where in ("account", "inventory") else None
        written = life.cardsync.settings_as_meant()
        if where == "account":
            written["accounts"][account]["gaurd"] = {"percent": 20}
        elif where == "inventory":
            inventory = written["accounts"][account]["inventory"]
            inventory["wacth"] = inventory.pop("watch")
        elif where == "top":
            written["alert"] = written.pop("alerts")
        text = yaml.safe_dump(written)
        life.cardsync.save_settings(text.replace("  vendor", "\tvendor") if where == "syntax" else text)
        life.troubles.begin(Kind.BROKEN_SETTINGS, account, detail=where)
        life.announce(f"the settings are saved with a mistake: {where} {account or ''}")
        life.vigil.stir()

    def broken_export(self):
        self._life.till.export(self._dice.choice(FLAWS))

    def sync_by_hand(self):
        self._life.scheduler.sync(self._dice.choice(ACCOUNTS), full_resync=self._dice.random() < 0.5)

    def back_up(self):
        self._backup = self._life.cardsync.back_up()
        self._backed_up_at = self._life.timeline.seconds

    def restore(self):
        """The ledger goes back to last night's backup, and whoever restored it then runs the DAGs."""
        life = self._life
        if self._backup is None:
            return
        for process in list(life.scheduler.workers):
            life.scheduler.kill(process)
        life.cardsync.restore(self._backup)
        # What a person decided since the backup is lost with it.
        for order in life.books.orders.values():
            order.is_reconciled = False
            # A Ship that was waiting is lost, and whoever gives it again sees the order as it is now.
            order.is_packed_wrongly = False
            if order.answered_at > self._backed_up_at:
                order.awaits_answer = True
                order.changed_at = life.timeline.seconds
        life.troubles.begin(Kind.RESTORE)
        life.announce("the ledger is restored")
        life.judges.observe(life.books.cards, "shelf")
        life.timeline.spawn(life.run_the_dags, after=2 * MINUTE)
