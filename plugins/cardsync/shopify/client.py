"""Calls the Admin GraphQL API of one shop."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import msgspec

from cardsync.clock import Clock
from cardsync.errors import CardsyncError
from cardsync.shopify import queries, shapes
from cardsync.shopify.rules import RULES, has_points_to_spare
from cardsync.shopify.shapes import ChangedRecord, Location, Shop
from cardsync.shopify.token import TOKEN_HEADER, RenewingHttpClient
from cardsync.tabular.table import key
from cardsync.transport.http import Endpoint, HttpClient
from cardsync.transport.loop import RateLimiter, Transport
from cardsync.transport.messages import Request, Response, UnexpectedResponse
from cardsync.transport.pagination import Page, all_rows
from cardsync.transport.waits import vendor_time

log = logging.getLogger(__name__)

T = TypeVar("T")

_TIMEOUT_SECONDS = 30
_LEVELS_PER_PAGE = 50
_READ_SCOPES = ("read_products", "read_inventory", "read_locations")
_BLIND_TO_VARIANTS = (
    "A variant that is unpublished by itself is still listed, unless the app has `read_publications` and the shop an "
    "online store."
)
_MUTATION = re.compile(r"^\s*mutation\b", re.MULTILINE)
_GRAPHQL = f"/admin/api/{queries.API_VERSION}/graphql.json"


@dataclass(frozen=True)
class ChangedLevel:
    item_id: str
    variant_ids: tuple[str, ...]
    sku: str | None
    location: Location
    available: int
    """0 where the item is no longer stocked."""
    updated_at: datetime


@dataclass(frozen=True)
class LevelSearch:
    """The levels at a location that changed between two times."""

    location: Location
    since: datetime
    before: datetime | None = None
    cursor: str | None = None

    @property
    def filter(self) -> str:
        since = _at_or_after("updated_at", self.since)
        return f"{since} updated_at:<{_quoted(self.before)}" if self.before else since


class ShopifyClient:
    """With a login, the endpoint holds an app's client id and secret. Without one, it holds an access token."""

    title = "Shopify"
    KEY_LIFE: ClassVar[timedelta | None] = timedelta(hours=24)

    def __init__(
        self, endpoint: Endpoint, clock: Clock, rate_limiter: RateLimiter | None = None, attempts: int = 5
    ) -> None:
        self.endpoint = endpoint
        self.clock = clock
        self.attempts = attempts
        self._rate_limiter = rate_limiter
        self._transport: Transport | None = None
        self.shop_time = clock.now()
        """The time on Shopify's clock at the last reply."""
        self.has_points_to_spare = True
        """Whether the last reply left enough of the shop's budget for work that can wait."""
        self.version_warning: str | None = None
        """Set once Shopify has answered in another version than the one that was asked for."""

    @property
    def transport(self) -> Transport:
        """The request loop, with a token that will outlast the next request."""
        if self._transport is None:
            self._transport = Transport(self._http(), RULES, self.clock, self.attempts, self._rate_limiter)
        if isinstance(self._transport.http, RenewingHttpClient):
            self._transport.http.renew_if_due()
        return self._transport

    def close(self) -> None:
        if self._transport:
            self._transport.http.close()
        self._transport = None

    @property
    def shop(self) -> Shop:
        return self._about.shop

    def describe(self) -> str:
        shop = self.shop
        locations = ", ".join(location.name for location in self.locations) or "none"
        about = f"{shop.name} ({shop.myshopify_domain}) sells in {shop.currency_code}. Its locations are: {locations}."
        return about if self.online_store else f"{about} {_BLIND_TO_VARIANTS}"

    @cached_property
    def online_store(self) -> str | None:
        """The id of the online store's publication. None if the shop has none, or the app may not see it."""
        if not self.has_scope("read_publications"):
            return None

        def page(after: str | None) -> Page[shapes.Publication]:
            response = self.transport.send(self.request(queries.PUBLICATIONS, {"after": after}))
            return self.read(response, shapes.Publications).publications.page(response)

        for publication in all_rows(page):
            if any(channel.handle == "online_store" for channel in publication.channels.nodes):
                return publication.id
        return None

    def has_scope(self, scope: str) -> bool:
        granted = {each.handle for each in self._about.current_app_installation.access_scopes}
        # The right to write includes the right to read.
        return scope in granted or scope.replace("read_", "write_") in granted

    def require_scopes(self, *, write: bool = False) -> None:
        needed = [*_READ_SCOPES, "write_inventory"] if write else _READ_SCOPES
        missing = [scope for scope in needed if not self.has_scope(scope)]
        if missing:
            raise CardsyncError(
                f"The app lacks {' and '.join(f'`{scope}`' for scope in missing)} at {self.shop.myshopify_domain}, so "
                "this could not be done there. Release a version of the app with those scopes, and approve it "
                "in the shop's admin."
            )

    @cached_property
    def locations(self) -> list[Location]:
        """The active ones."""
        found: dict[str, Location] = {}
        cursor = None
        while True:
            response = self.transport.send(self.request(queries.LOCATIONS, {"after": cursor}))
            page = self.read(response, shapes.Locations).locations.page(response)
            known = len(found)
            found.update((location.id, location) for location in page.rows)
            if page.cursor is None:
                return [location for location in found.values() if location.is_active]
            if len(found) == known:
                raise UnexpectedResponse(response, "it has no new location, so the list would never end")
            cursor = page.cursor

    def forget_locations(self) -> None:
        """Have them read again when they are next needed."""
        vars(self).pop("locations", None)

    def notice_locations(self, listed: Sequence[Location]) -> None:
        """Another reply has listed these. If one is new or has changed, all are read again."""
        if any(location.is_active and location not in self.locations for location in listed):
            self.forget_locations()

    def chosen_locations(self, names: Sequence[str]) -> list[Location]:
        """In the order of the names. With none, all that fulfil online orders."""
        known = ", ".join(repr(location.name) for location in self.locations) or "none"
        advice = f"so its stock was not read. Under `locations`, choose from its active ones: {known}."
        if not names:
            online = [location for location in self.locations if location.fulfills_online_orders]
            if online:
                return online
            raise CardsyncError(f"No location of {self.shop.myshopify_domain} fulfils online orders, {advice}")
        named = {name: [each for each in self.locations if key(each.name) == key(name)] for name in names}
        unknown = [name for name, found in named.items() if not found]
        if unknown:
            raise CardsyncError(f"{self.shop.myshopify_domain} has no location named {unknown[0]!r}, {advice}")
        return list(dict.fromkeys(location for found in named.values() for location in found))

    def changed_levels(self, location: Location, since: datetime) -> Iterator[ChangedLevel]:
        """The levels that changed at or after a time on Shopify's clock. It can't see prices or deleted variants."""

        def page(cursor: str | None) -> Page[ChangedLevel]:
            return self.pages_of_levels([LevelSearch(location, since, cursor=cursor)], _LEVELS_PER_PAGE)[0]

        return all_rows(page)

    def pages_of_levels(self, searches: Sequence[LevelSearch], size: int) -> list[Page[ChangedLevel]]:
        """A page for each search, all from one request."""
        variables: dict[str, object] = {"first": size}
        for place, search in enumerate(searches):
            variables[f"location{place}"] = search.location.id
            variables[f"filter{place}"] = search.filter
            variables[f"after{place}"] = search.cursor
        response = self.transport.send(self.request(queries.changed_levels(len(searches)), variables))
        found = self.read(response, dict[str, shapes.Levels])

        pages = []
        for place, search in enumerate(searches):
            at_location = found.get(queries.level_alias(place))
            if at_location is None:
                raise UnexpectedResponse(response, f"it has no levels of {search.location.name}")
            page = at_location.inventory_levels.page(response)
            levels = [_changed_level(level, search.location) for level in page.rows]
            pages.append(Page(levels, page.cursor, response))
        return pages

    def page_of_records(self, document: str, since: datetime, size: int, after: str | None) -> Page[ChangedRecord]:
        """`document` is the query for changed variants, for changed products or for deletions."""
        if document == queries.DELETIONS:
            search = f"action:destroy {_at_or_after('created_at', since)}"
        else:
            search = _at_or_after("updated_at", since)
        response = self.transport.send(self.request(document, {"filter": search, "first": size, "after": after}))
        return self.read(response, shapes.ChangedRecords).changes.page(response)

    def request(self, document: str, variables: Mapping[str, object], *, only_reads: bool = True) -> Request:
        body = msgspec.json.encode({"query": document, "variables": variables})
        return Request("POST", _GRAPHQL, body=body, only_reads=only_reads)

    def fetch(self, document: str, variables: Mapping[str, object], shape: type[T]) -> T:
        # Starting a bulk read is a mutation only in name. Any other comes from a user's task, through the hook.
        changes_the_shop = document != queries.START_BULK and _MUTATION.search(document)
        request = self.request(document, variables, only_reads=not changes_the_shop)
        return self.read(self.transport.send(request), shape)

    def read(self, response: Response, shape: type[T]) -> T:
        """The reply's `data`."""
        self.shop_time = vendor_time(response, self.clock.now())
        self.has_points_to_spare = has_points_to_spare(response)
        version = response.headers.get("X-Shopify-API-Version", queries.API_VERSION)
        if version != queries.API_VERSION and not self.version_warning:
            self.version_warning = (
                f"Shopify answered in version {version[:20]!r} of its API, and not in {queries.API_VERSION}, which it "
                "has probably retired. Upgrade cardsync before a change in the API stops the sync."
            )
            log.warning("%s", self.version_warning)
        envelope: Any = shapes.Data
        data: T = _decode(response, envelope[shape]).data
        return data

    @cached_property
    def _about(self) -> shapes.About:
        return self.fetch(queries.SHOP, {}, shapes.About)

    def _http(self) -> HttpClient:
        if self.endpoint.login:
            return RenewingHttpClient(self.title, self.endpoint, _TIMEOUT_SECONDS, self.clock, self.attempts)
        return HttpClient(self.title, self.endpoint, TOKEN_HEADER, None, _TIMEOUT_SECONDS)


def _changed_level(level: shapes.Level, location: Location) -> ChangedLevel:
    item = level.item
    available = level.quantities[0].quantity if level.is_active else 0
    variant_ids = tuple(variant.id for variant in item.variants.nodes) if item.variants else ()
    return ChangedLevel(item.id, variant_ids, item.sku, location, available, level.updated_at)


def _at_or_after(field: str, moment: datetime) -> str:
    return f"{field}:>={_quoted(moment)}"


def _quoted(moment: datetime) -> str:
    return f"'{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'"


def _decode(response: Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(response.content, type=shape)
    except (ValueError, RecursionError) as error:
        raise UnexpectedResponse(response, error) from None
