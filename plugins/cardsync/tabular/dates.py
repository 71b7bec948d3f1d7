"""When an export was true."""

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

_YEAR_FIRST = re.compile(r"(?<!\d)(20\d\d)([-_. ]?)(\d\d)\2(\d\d)(?=\d{4}(?:\d\d)?(?!\d)|\D|$)")
_YEAR_LAST = re.compile(r"(?<!\d)(\d\d?)([-_.])(\d\d?)\2(20\d\d)(?!\d)")
_TIME = re.compile(
    r"(?:[-_ T]| at )?(\d\d)[-_.:h]?(\d\d)(?:[-_.:]?(\d\d))?(?!\d)[ _]?(?:(Z|UTC|AM|PM)(?![a-z]))?",
    re.IGNORECASE,
)
# A business day's export may be written in the small hours of the next.
_BUSINESS_DAY = timedelta(hours=30)
# The name may come from a server whose clock is a little ahead of the computer that saved the file.
_CLOCK_SKEW = timedelta(minutes=5)
# A file that arrives this soon after a time that its name can mean was made at that time.
_PROMPTLY = timedelta(hours=1)


def taken_at(name: str, modified: datetime, zone: tzinfo, day_length: timedelta = _BUSINESS_DAY) -> datetime:
    """The modification time, or an earlier time if the name states one, since copying makes an old export look new.

    Of several readings, such as 03-04-2026 or an hour on a 12-hour clock, the latest that has passed counts.
    A date alone means any time until `day_length` after that day began.
    """
    readings = []
    for day, rest in _dates(name):
        if day <= modified.astimezone(zone).date():
            stated = _stated_times(day, rest, zone) or [datetime.combine(day, time(), zone) + day_length]
            readings += [moment for moment in stated if moment <= modified + _CLOCK_SKEW] or [modified]
    return min(modified, max((moment.astimezone(UTC) for moment in readings), default=modified))


def made_after(name: str, modified: datetime, zone: tzinfo) -> datetime:
    """The earliest that the export can have been made. Only what the till had booked by then is surely in it.

    It is `taken_at`, unless the name's hour is on a 12-hour clock and the file came late. One that is named 08:55 and
    arrives at 23:00 may be the morning's.
    """
    latest = taken_at(name, modified, zone)
    for day, rest in _dates(name):
        meanings = [moment.astimezone(UTC) for moment in _stated_times(day, rest, zone)]
        if latest in meanings and modified - latest > _PROMPTLY:
            return min(meanings)
    return latest


def for_any_date(name: str) -> str | None:
    """A pattern for the same export on any day, as in `shop2_[0-9]*.csv`, or None if the name has no date."""
    day = _YEAR_FIRST.search(name) or _YEAR_LAST.search(name)
    if day is None or not any(_dates(name)):
        return None
    time_of_day = _TIME.match(name, day.end())
    rest = name[(time_of_day or day).end() :]
    # A browser numbers a file that it has downloaded twice.
    rest = re.sub(r"^ ?\(\d+\)", "", rest)
    return f"{glob.escape(name[: day.start()])}[0-9]*{glob.escape(rest)}"


def states_a_time(name: str) -> bool:
    """Whether the name has both a date and a time of day."""
    return any(_stated_times(day, rest, UTC) for day, rest in _dates(name))


def _dates(name: str) -> Iterator[tuple[date, str]]:
    readings = [(m[1], m[3], m[4], m.end()) for m in _YEAR_FIRST.finditer(name)]
    if not readings:
        for m in _YEAR_LAST.finditer(name):
            readings += [(m[4], m[1], m[3], m.end()), (m[4], m[3], m[1], m.end())]
    for year, month, day, end in readings:
        with suppress(ValueError):
            yield date(int(year), int(month), int(day)), name[end:]


def _stated_times(day: date, rest: str, zone: tzinfo) -> list[datetime]:
    stated = _TIME.match(rest)
    if stated is None or _YEAR_FIRST.match(rest[1:]):
        return []
    hour = int(stated[1])
    suffix = (stated[4] or "").upper()
    hours = [hour]
    if suffix in ("AM", "PM"):
        hours = [hour % 12 + 12 * (suffix == "PM")]
    elif not suffix and 1 <= hour <= 12 and not rest.startswith("T"):
        # TCGplayer's names use a 12-hour clock, and don't say which half of the day it is.
        hours = [hour % 12, hour % 12 + 12]
    with suppress(ValueError):
        clocks = [time(hour, int(stated[2]), int(stated[3] or 0)) for hour in hours]
        return [datetime.combine(day, clock, UTC if suffix in ("Z", "UTC") else zone) for clock in clocks]
    return []
