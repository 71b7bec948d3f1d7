"""Compares how the accounts stand with what their recipients have been told, and sends the difference."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cardsync.alerts.digest import digest, is_time_for_a_digest, waiting_on
from cardsync.alerts.message import Alert, shortened
from cardsync.alerts.removed import review_removed_accounts
from cardsync.alerts.troubles import Recovery, Standing, Trouble
from cardsync.clock import Clock
from cardsync.errors import TemporaryError
from cardsync.ledger.database import Ledger
from cardsync.ledger.leases import Lease
from cardsync.ledger.stores import Stores
from cardsync.settings.account import Alerts
from cardsync.settings.config import Config

Notify = Callable[[Alerts, Alert], None]

# The ledger has a trouble's key once it has had an alert. Until then, it may have the key behind one of these.
_NOTICED = "noticed "
_COVERED = "covered "
"""Another trouble's alert was about the same cause."""
_DIGEST = "digest"

_MOST_LINES = 20
# A run that failed longer ago says nothing about whether its cause has lasted, so it covers no new failure.
_SAME_OCCASION = timedelta(hours=1)
_CLOCK_TOLERANCE = timedelta(minutes=1)


@dataclass(frozen=True)
class _Note:
    account: str
    key: str


@dataclass(frozen=True)
class _Change:
    """An alert that is due, with the notes to store and to forget once it is sent."""

    alert: Alert | None
    stored: Collection[_Note] = ()
    forgotten: Collection[_Note] = ()


@dataclass(frozen=True)
class Audience:
    """Accounts that have the same recipients, and so share their alerts."""

    recipients: Alerts
    accounts: list[str]


def audiences(config: Config) -> list[Audience]:
    found: dict[str, Audience] = {}
    for name in [*config.accounts, *config.errors]:
        alerts = config.alerts(name)
        if alerts.has_recipients:
            channels = repr([sorted(alerts.email), alerts.smtp_connection, alerts.notifiers])
            found.setdefault(channels, Audience(alerts, [])).accounts.append(name)
    return list(found.values())


def send_due(
    ledger: Ledger, config: Config, clock: Clock, notify: Notify, page: str = "", only: Collection[str] | None = None
) -> None:
    """Send the due alerts. Afterwards, raise if one could not be delivered. That one comes up again.

    :param page: The address of the cardsync page, ending in a slash.
    :param only: Look no further unless one of these accounts has news, so that a run's cost doesn't grow with the rest.
    """
    review_removed_accounts(ledger, config, config.accounts if only is None else only, clock.now())
    undelivered = []
    for audience in audiences(config):
        concerned = [name for name in audience.accounts if only is None or name in only]
        if not concerned or not _Due(ledger, config, audience, clock.now(), page, concerned).changes():
            continue
        # The lease keeps a second task from sending the same.
        with Lease(ledger, "(alerts)", "alerts", clock) as lease:
            for change in _Due(ledger, config, audience, clock.now(), page, audience.accounts).changes():
                lease.confirm()
                try:
                    if change.alert:
                        notify(audience.recipients, change.alert)
                except TemporaryError as error:
                    undelivered.append(str(error))
                else:
                    _record(ledger, change, clock.now())
    if undelivered:
        raise TemporaryError(" ".join(undelivered))


def _record(ledger: Ledger, change: _Change, now: datetime) -> None:
    for account in {note.account for note in (*change.stored, *change.forgotten)}:
        alerts = Stores(ledger, account).alerts
        with ledger.write(account):
            alerts.forget([note.key for note in change.forgotten if note.account == account])
            alerts.mark_reported({note.key for note in change.stored if note.account == account}, now)


class _Due:
    def __init__(
        self, ledger: Ledger, config: Config, audience: Audience, now: datetime, page: str, accounts: Sequence[str]
    ) -> None:
        self._ledger = ledger
        self._now = now
        self._page = page
        first = config.accounts.get(audience.accounts[0])
        self._zone = first.timezone if first else UTC
        self._standings = {name: Standing(ledger, config, name, now) for name in accounts}
        self._notes: dict[_Note, datetime] = {}
        self._troubles: list[Trouble] = []

    def changes(self) -> list[_Change]:
        with self._ledger.read_together():
            for name, standing in self._standings.items():
                self._notes |= {_Note(name, key): at for key, at in standing.stores.alerts.reported().items()}
                self._troubles += standing.troubles
            return [*self._misdated(), *self._news(), *self._endings(), *self._digest()]

    def _misdated(self) -> Iterator[_Change]:
        """A note from a clock that was ahead would keep a digest or a late write-back waiting for that long."""
        timed = [note for note in self._notes if note.key == _DIGEST or note.key.startswith(_NOTICED)]
        ahead = [note for note in timed if self._notes[note] > self._now + _CLOCK_TOLERANCE]
        if ahead:
            yield _Change(None, forgotten=ahead)

    def _news(self) -> Iterator[_Change]:
        told = [each for each in self._troubles if _note(each) in self._notes]
        told_causes = {each.cause for each in told if self._now - each.seen_at < _SAME_OCCASION}
        by_cause: dict[str, list[Trouble]] = defaultdict(list)
        for trouble in self._troubles:
            if self._told_at(trouble):
                continue
            noticed_at = self._notes.get(_note(trouble, _NOTICED))
            if trouble.patience and noticed_at is None:
                yield _Change(None, [_note(trouble, _NOTICED)])
            elif noticed_at and self._now - noticed_at < trouble.patience:
                continue
            elif trouble.cause in told_causes and not trouble.is_always_news:
                yield _Change(None, [_note(trouble, _COVERED)])
            else:
                by_cause[trouble.cause].append(trouble)
        for troubles in by_cause.values():
            # Only what the subject names gets an alert for its recovery.
            notes = [_note(each, "" if each.subject == troubles[0].subject else _COVERED) for each in troubles]
            yield _Change(self._alert_for(troubles), notes)

    def _alert_for(self, troubles: Sequence[Trouble]) -> Alert:
        texts = list(dict.fromkeys(each.text for each in troubles))
        advice = list(dict.fromkeys(line for each in troubles for line in each.advice.splitlines()))
        links = list(dict.fromkeys(f"{self._page}{each.view}" for each in troubles))
        paragraphs = ["\n".join(shortened(lines, _MOST_LINES)) for lines in (texts, advice, links)]
        return Alert(f"cardsync: {troubles[0].subject}", "\n\n".join(filter(None, paragraphs)))

    def _endings(self) -> Iterator[_Change]:
        recoveries: dict[_Note, Recovery] = {}
        quietly_over = []
        for note in self._notes:
            key = note.key.removeprefix(_NOTICED).removeprefix(_COVERED)
            ending = key != _DIGEST and self._standings[note.account].ending_of(key)
            if isinstance(ending, Recovery) and key == note.key:
                recoveries[note] = ending
            elif ending:
                quietly_over.append(note)
        if quietly_over:
            yield _Change(None, forgotten=quietly_over)
        if recoveries:
            yield _Change(self._recovery_alert(list(recoveries.values())), forgotten=recoveries)

    def _recovery_alert(self, recoveries: Sequence[Recovery]) -> Alert:
        first, *others = dict.fromkeys(each.what for each in recoveries)
        lines = list(dict.fromkeys(each.text for each in recoveries if each.text))
        lines += [f"So does {what}." for what in others]
        # These had no alert of their own, so the reader would take them for mended too.
        left = [each for each in self._troubles if _note(each, _COVERED) in self._notes]
        if left:
            lines.append("These went wrong meanwhile, and have not recovered yet. Trigger any DAG among them again:")
            named = dict.fromkeys(f"- {each.subject}: {self._page}{each.view}" for each in left)
            lines += shortened(list(named), _MOST_LINES)
        has_failed_commands = any(each.has_failed_commands for each in recoveries)
        if has_failed_commands:
            lines.append(f"The commands that failed still wait for you to reissue or dismiss them: {self._page}")
        if not (left or has_failed_commands):
            lines.append("There is nothing more to do.")
        return Alert(f"cardsync: {first} works again", "\n".join(lines))

    def _digest(self) -> Iterator[_Change]:
        notes = [_Note(name, _DIGEST) for name in self._standings]
        last_sent_at = max((self._notes[note] for note in notes if note in self._notes), default=None)
        if not is_time_for_a_digest(last_sent_at, self._now, self._zone):
            return
        waiting = []
        for standing in self._standings.values():
            waiting += waiting_on(standing, [each for each in standing.troubles if self._needs_a_reminder(each)])
        if waiting:
            yield _Change(digest(waiting, self._page), notes)

    def _needs_a_reminder(self, trouble: Trouble) -> bool:
        told_at = self._told_at(trouble)
        if told_at is None or not trouble.needs_a_person:
            return False
        return told_at.astimezone(self._zone).date() < self._now.astimezone(self._zone).date()

    def _told_at(self, trouble: Trouble) -> datetime | None:
        return self._notes.get(_note(trouble)) or self._notes.get(_note(trouble, _COVERED))


def _note(trouble: Trouble, prefix: str = "") -> _Note:
    return _Note(trouble.account, prefix + trouble.key)
