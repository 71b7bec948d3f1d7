"""Finds what changes in a shop: a sale at once, and the rest as the shop's budget of points allows.

Shopify can't sort levels by the time of their change. So a *poll* asks only for the last few seconds, and takes a few
levels. Anything longer is a *walk*, which takes a page at a time between two polls. Too many changes are left to a bulk
read, but never one that may be a sale. All times are Shopify's.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from statistics import mode

from cardsync.shopify import queries
from cardsync.shopify.client import ChangedLevel, LevelSearch, ShopifyClient
from cardsync.shopify.shapes import Location
from cardsync.transport.pagination import Page

# Shopify's search may show a change some time after the time that it gives it.
_USUAL_LAG = timedelta(seconds=3)
_LONGEST_LAG = timedelta(minutes=2)
# A sweep leaves the longest lag to the next one, so a finder that keeps up is about half as far behind as this.
_FAR_BEHIND = timedelta(minutes=5)
_A_POLLS_WINDOW = timedelta(seconds=10)
_SWEEP_EVERY = timedelta(seconds=30)
# A reply's Date has whole seconds, and Shopify has many servers.
CLOCK_JITTER = timedelta(seconds=5)
LEVELS_PER_POLL = 8
# Shopify wants the points for full pages in the bucket before it answers, which is about 50 for each location.
_LOCATIONS_PER_REQUEST = 5
_CHANGES_PER_PAGE = 50
# A bulk read costs no points, and more changes than this would cost a minute's.
_MOST_PAGES = 5
_MOST_UNREAD = _MOST_PAGES * _CHANGES_PER_PAGE
_CATALOG = (queries.CHANGED_PRODUCTS, queries.CHANGED_VARIANTS, queries.DELETIONS)

Feed = Location | str
"""A location, for its levels, or the query for one kind of change in the catalog."""
UnitsOf = Callable[[Collection[str]], dict[str, int]]
"""Gives the snapshot's stock for each of these subjects. It leaves out those whose stock it can't tell."""


@dataclass(frozen=True)
class Change:
    subject: str
    """The id of a variant or a product. A level that names no variant has its SKU here."""
    feed: Feed
    changed_at: datetime
    available: int | None = None
    """A level's count, which tells two changes in one second apart."""
    may_be_a_sale: bool = field(default=False, compare=False)

    @property
    def is_sold_out(self) -> bool:
        return self.available is not None and self.available <= 0


@dataclass
class _Walk:
    feed: Feed
    since: datetime
    not_before: datetime
    before: datetime | None = None
    cursor: str | None = None
    pages: int = 0

    @property
    def opens_a_sweep_of_levels(self) -> bool:
        return isinstance(self.feed, Location) and self.before is None and self.pages == 0


class ChangeFinder:
    """It keeps each change until it is told that the change has been read, and finds none twice."""

    def __init__(self, now: datetime, checked_to: datetime | None) -> None:
        self.checked_to: datetime | None = None
        """Every change before this has been read. None if no such time is known."""
        self.skipped_to: datetime | None = None
        """It has left changes before this to a bulk read."""
        self.polled_at = now
        self._poll_from: dict[Location, datetime] = {}
        self._walks: list[_Walk] = []
        self._swept_at: datetime | None = None
        self._seen: dict[tuple[str, Feed], Change] = {}
        self._unread: list[Change] = []
        self.go_back_to(checked_to)

    def go_back_to(self, checked_to: datetime | None) -> None:
        """Find everything since then again, for a snapshot that may not have it."""
        self.checked_to = checked_to
        self._seen.clear()
        self._walks.clear()
        self._swept_at = None
        if checked_to is None or checked_to > self.polled_at + CLOCK_JITTER:
            self.checked_to = None
            self.skip_to_now()

    def skip_to_now(self) -> None:
        self.skipped_to = self.polled_at.replace(microsecond=0)

    @property
    def awaits_a_bulk_read(self) -> bool:
        return not covers(self.checked_to, self.skipped_to)

    @property
    def is_far_behind(self) -> bool:
        """Whether a card that wasn't read just now may long have had another count or price."""
        if self.checked_to is None or self.awaits_a_bulk_read:
            return True
        return self.polled_at - self.checked_to > _FAR_BEHIND

    def poll(self, client: ShopifyClient, locations: Sequence[Location]) -> list[Change]:
        """Return the unread levels that changed in the last seconds, even if a walk came across them first."""
        found = []
        for start in range(0, len(locations), _LOCATIONS_PER_REQUEST):
            found += self._poll_together(client, locations[start : start + _LOCATIONS_PER_REQUEST])
        time_went_back = client.shop_time < self.polled_at - CLOCK_JITTER
        self.polled_at = client.shop_time
        if time_went_back:
            # What changed meanwhile may have any date, so only a bulk read is sure to find it.
            self._poll_from.clear()
            self.go_back_to(None)
        return found

    def _poll_together(self, client: ShopifyClient, locations: Sequence[Location]) -> list[Change]:
        lately = self.polled_at - _USUAL_LAG
        searches = [LevelSearch(location, self._poll_from.get(location, lately)) for location in locations]
        found = []
        for search, page in zip(searches, client.pages_of_levels(searches, LEVELS_PER_POLL), strict=True):
            changes = _of_levels(page.rows)
            self._note(self._news(changes))
            found += [change for change in changes if change in self._unread]
            if page.cursor is None:
                self._poll_from[search.location] = max(search.since, client.shop_time - _USUAL_LAG)
            else:
                # Staff are counting a binder. Those levels get a walk, so that the next poll has room for a sale.
                end = self._poll_from[search.location] = _next_second(client)
                self._walks.append(_Walk(search.location, search.since, not_before=end, before=end))
        return found

    @property
    def sweep_is_due(self) -> bool:
        if self._swept_at is None:
            return True
        return not self._walks and self.polled_at - self._swept_at >= _SWEEP_EVERY

    def begin_sweep(self, locations: Sequence[Location]) -> None:
        """Plan walks through the catalog's changes, and through the levels that the search may have shown late."""
        since = max(filter(None, [self.checked_to, self.skipped_to]))
        levels_since = self._levels_swept_to() or since
        self._swept_at = self.polled_at
        sweep = [_Walk(feed, since, not_before=since - CLOCK_JITTER) for feed in _CATALOG]
        sweep += [_Walk(location, levels_since, not_before=levels_since - CLOCK_JITTER) for location in locations]
        self._walks[:0] = sweep
        forgettable = min(since, levels_since, self.polled_at) - CLOCK_JITTER
        self._seen = {key: change for key, change in self._seen.items() if change.changed_at >= forgettable}

    def walk(self, client: ShopifyClient, units_of: UnitsOf) -> bool:
        """Take a page of the most urgent walks, and return whether there was one to take."""
        walks = self._most_urgent_walks(client.shop_time)
        if not walks:
            return False
        for walk, page in zip(walks, _next_pages(client, walks), strict=True):
            self._go_on(walk, page, units_of)
        return True

    def _most_urgent_walks(self, now: datetime) -> list[_Walk]:
        """Those that share the next request."""

        def urgency(walk: _Walk) -> tuple[bool, int]:
            # The levels have the sales. A short walk, for a customer's basket, doesn't wait for a stock count's.
            is_of_levels = isinstance(walk.feed, Location)
            return is_of_levels, -walk.pages if is_of_levels else 0

        ready = [walk for walk in self._walks if walk.not_before <= now]
        if not ready:
            return []
        most_urgent = max(reversed(ready), key=urgency)
        if not most_urgent.opens_a_sweep_of_levels:
            return [most_urgent]
        # The watcher was down while one location sold cards. Those sales must not wait for a request to each other one.
        return [walk for walk in ready if walk.opens_a_sweep_of_levels][:_LOCATIONS_PER_REQUEST]

    def _go_on(self, walk: _Walk, page: Page[Change], units_of: UnitsOf) -> None:
        self._note(_weighed(self._news(page.rows), units_of))
        walk.cursor = page.cursor
        walk.pages += 1
        if walk.cursor is None:
            self._walks.remove(walk)
        elif walk.pages == 1:
            self._walk_the_seconds_after(walk, page.rows)
        least_pages = walk.pages if walk.cursor is None else walk.pages + 1
        if least_pages > _MOST_PAGES or sum(each.feed == walk.feed for each in self._unread) > _MOST_UNREAD:
            self._leave_to_a_bulk_read(walk)

    @property
    def possible_sales(self) -> list[Change]:
        """The unread changes that may have lowered a card's stock."""
        return [change for change in self._unread if change.may_be_a_sale]

    def most_urgent(self, count: int) -> list[Change]:
        """Unread changes: possible sales, then other levels, then the catalog's. The sold out and the newest lead."""

        def urgency(change: Change) -> tuple[bool, bool, bool, datetime]:
            return change.may_be_a_sale, change.is_sold_out, change.available is not None, change.changed_at

        return sorted(self._unread, key=urgency, reverse=True)[:count]

    def mark_read(self, changes: Sequence[Change]) -> None:
        """These variants and products were read after all that has been found so far."""
        subjects = {change.subject for change in changes}
        self._unread = [change for change in self._unread if change.subject not in subjects]
        is_finished = not (self._walks or self._unread or self.awaits_a_bulk_read)
        if is_finished and self._swept_at and self.checked_to:
            self.checked_to = max(self.checked_to, self._swept_at - _LONGEST_LAG)

    def _levels_swept_to(self) -> datetime | None:
        """The time before which every sale has been found, whatever was left to a bulk read."""
        last_sweep = self._swept_at and self._swept_at - _LONGEST_LAG
        return max(filter(None, [self.checked_to, last_sweep]), default=None)

    def _walk_the_seconds_after(self, walk: _Walk, first_page: Sequence[Change]) -> None:
        """An app has set 600 levels in one second, and a card sold in the next. A short walk finds that at once."""
        if walk.before is None or walk.before - walk.since > _A_POLLS_WINDOW or not first_page:
            return
        busiest_second = mode(change.changed_at.replace(microsecond=0) for change in first_page)
        since = busiest_second + timedelta(seconds=1)
        if walk.since < since < walk.before:
            self._walks.append(_Walk(walk.feed, since, not_before=walk.not_before, before=walk.before))

    def _leave_to_a_bulk_read(self, walk: _Walk) -> None:
        # Only a card that may have sold is worth the points before then, so a walk of levels goes on to its end.
        if walk.feed in _CATALOG:
            self._walks = [each for each in self._walks if each.feed != walk.feed]
        dropped = {each for each in self._unread if each.feed == walk.feed and not each.may_be_a_sale}
        self._unread = [each for each in self._unread if each not in dropped]
        self._seen = {key: change for key, change in self._seen.items() if change not in dropped}
        # A stock count shows in the levels and then in the products, and needs one bulk read.
        is_skipped_already = self.awaits_a_bulk_read and self.skipped_to and walk.since < self.skipped_to
        if not is_skipped_already:
            self.skip_to_now()

    def _news(self, changes: Sequence[Change]) -> list[Change]:
        return [change for change in changes if self._seen.get((change.subject, change.feed)) != change]

    def _note(self, new: Sequence[Change]) -> None:
        for change in new:
            self._seen[change.subject, change.feed] = change
        self._unread += new


def covers(checked_to: datetime | None, skipped_to: datetime | None) -> bool:
    """Whether a snapshot that is checked to that time has the changes that were skipped."""
    if checked_to is None:
        return False
    return skipped_to is None or checked_to >= skipped_to


def _weighed(changes: Sequence[Change], units_of: UnitsOf) -> list[Change]:
    """A level is no sale if it alone has as many copies as the snapshot has of the card in all."""
    subjects = [change.subject for change in changes if change.available is not None]
    units = units_of(subjects) if subjects else {}
    weighed = []
    for change in changes:
        stock = units.get(change.subject)
        has_them_all = stock is not None and change.available is not None and change.available >= stock
        weighed.append(replace(change, may_be_a_sale=False) if has_them_all else change)
    return weighed


def _next_second(client: ShopifyClient) -> datetime:
    """A search takes whole seconds."""
    return client.shop_time.replace(microsecond=0) + timedelta(seconds=1)


def _next_pages(client: ShopifyClient, walks: Sequence[_Walk]) -> list[Page[Change]]:
    """One request, for one walk through the catalog or for some through the levels. Those share a page's points."""
    searches = []
    for walk in walks:
        if isinstance(walk.feed, str):
            return [_next_page_of_records(client, walk.feed, walk)]
        searches.append(LevelSearch(walk.feed, walk.since, walk.before, walk.cursor))
    pages = client.pages_of_levels(searches, _CHANGES_PER_PAGE // len(searches))
    return [Page(_of_levels(page.rows), page.cursor, page.response) for page in pages]


def _next_page_of_records(client: ShopifyClient, query: str, walk: _Walk) -> Page[Change]:
    records = client.page_of_records(query, walk.since, _CHANGES_PER_PAGE, walk.cursor)
    changes = [Change(record.subject, query, record.changed_at) for record in records.rows if record.subject]
    return Page(changes, records.cursor, records.response)


def _of_levels(levels: Sequence[ChangedLevel]) -> list[Change]:
    changes = []
    for level in levels:
        subject = level.variant_ids[0] if level.variant_ids else level.sku
        if subject:
            changes.append(Change(subject, level.location, level.updated_at, level.available, may_be_a_sale=True))
    return changes
