"""What the jobs need from any vendor."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any, ClassVar, TypeVar

import msgspec

from cardsync.clock import Clock
from cardsync.errors import CardsyncError
from cardsync.order import MalformedOrder, Order, OrderSummary
from cardsync.settings.account import Catalog
from cardsync.settings.api import Api
from cardsync.transport.http import Endpoint, HttpClient
from cardsync.transport.loop import PermanentApiError, RateLimiter, Transport
from cardsync.transport.messages import ApiError, Request, Response, UnexpectedResponse
from cardsync.transport.pagination import Page
from cardsync.transport.rules import Rule, Rules
from cardsync.vendors.contract import Contract, S, Shape
from cardsync.vendors.registry import VENDORS

T = TypeVar("T")


@dataclass(frozen=True)
class CatalogItem:
    kind: str
    item_id: str
    name: str
    price_cents: int | None
    details: Mapping[str, Any]


@dataclass(frozen=True)
class OrderEvent:
    event_id: str
    type: str
    created_at: datetime


@dataclass(frozen=True)
class Probe:
    """A read that `cardsync check` compares with its assumed shape."""

    name: str
    shape: type[Shape]
    query: Shape | None = None
    rows: tuple[str, type[Shape]] | None = None
    """For a page of undecoded rows: the attribute that holds them, and their shape."""


class Client(ABC):
    ASSUMED: ClassVar[Contract]
    RULES: ClassVar[tuple[Rule, ...]]
    ORDER: ClassVar[type[Shape]]
    ORDER_LINE: ClassVar[type[Shape] | None] = None
    CREATED: ClassVar[type[Shape]]
    """The reply to a command, with the `id` of what it made or changed."""

    AUTH_HEADER: ClassVar[str] = "Authorization"
    LOGIN_HEADER: ClassVar[str | None] = None
    """The header that carries the connection's login, at a vendor that needs one."""
    KEY_NAMES_ONE_ACCOUNT: ClassVar[bool] = False
    """An API key never comes to mean another account, so the vendor is asked whose it is only when it changes."""
    REQUESTS_PER_MINUTE: ClassVar[int | None] = None
    KEEPS_ROOM_FOR_SALES: ClassVar[bool] = False
    """A marketplace keeps a part of its pace for sold cards."""
    KEY_LIFE: ClassVar[timedelta | None] = None
    """How long the vendor remembers a key. None is for ever."""
    ORDER_WINDOW: ClassVar[timedelta | None] = None
    """The longest span that one read of the order list may cover."""
    HISTORY_FROM: ClassVar[date | None] = None
    """Where a first read starts, if the order list needs a start."""
    LISTS_BY_CREATION: ClassVar[bool] = False
    """The order list filters by creation time, so an order that changes doesn't come up again by itself."""
    LISTS_SUMMARIES: ClassVar[bool] = False
    """The order list filters by creation time and gives only summaries, and an order has no time of change."""

    def __init__(self, endpoint: Endpoint, api: Api, clock: Clock, rate_limiter: RateLimiter | None = None) -> None:
        self.endpoint = endpoint
        self.contract = self.ASSUMED.overridden_by(api)
        self.clock = clock
        auth_header = api.auth_header or self.AUTH_HEADER
        timeout = self.contract.timeout_seconds
        http = HttpClient(self.title, endpoint, auth_header, api.auth_scheme, timeout, self._login_header())
        read_error = partial(self.read_error, self.contract)
        pace = api.requests_per_minute or self.REQUESTS_PER_MINUTE
        rules = Rules(
            self.RULES, read_error, pace, self.contract.status_words, keeps_room_for_sales=self.KEEPS_ROOM_FOR_SALES
        )
        self.transport = Transport(http, rules, clock, api.attempts, rate_limiter)

    @property
    def title(self) -> str:
        """The vendor's name, for messages."""
        name = type(self).__name__
        return next((vendor.title for vendor in VENDORS.values() if vendor.class_name == name), name)

    def urgently(self) -> AbstractContextManager[None]:
        """Within the block, requests may use the part of the pace that is kept for sold cards."""
        return self._using(replace(self.transport, urgent=True))

    def without_waiting(self) -> AbstractContextManager[None]:
        """Within the block, a request for which the pace has no room raises PaceUsedUp."""
        return self._using(replace(self.transport, waits_its_turn=False))

    @contextmanager
    def _using(self, transport: Transport) -> Iterator[None]:
        usual = self.transport
        self.transport = transport
        try:
            yield
        finally:
            self.transport = usual

    @staticmethod
    @abstractmethod
    def read_error(contract: Contract, response: Response) -> ApiError | None:
        """The error in a reply, or None if the body isn't the vendor's own."""

    @abstractmethod
    def account_id(self) -> str | None:
        """Who the API key belongs to, if the vendor tells."""

    @abstractmethod
    def probes(self) -> list[Probe]: ...

    @abstractmethod
    def orders(
        self, since: datetime | None, until: datetime | None, cursor: str | None
    ) -> Page[Order | OrderSummary | MalformedOrder]: ...

    @abstractmethod
    def _as_order(self, wire: Any) -> Order: ...

    def try_the_key(self) -> None:
        """Make one read, which raises if the vendor refuses the key or can't be reached."""
        probe = self.probes()[0]
        self.fetch(self.contract.request(probe.name, query=probe.query), probe.shape)

    def order(self, order_id: str) -> Order | MalformedOrder | None:
        """The order as it is now, or None if the vendor has no such order."""
        try:
            response = self.transport.send(self.contract.request("order", id=order_id))
        except PermanentApiError as error:
            if error.status == 404 and error.attempt.api_error:
                return None
            raise
        order = self._order_in(response)
        if order.order_id != order_id:
            raise UnexpectedResponse(response, f"it is not the order {order_id!r}")
        return order

    def order_events(self, order_id: str) -> Iterator[OrderEvent]:
        return iter(())

    def catalog(self, settings: Catalog) -> Iterator[CatalogItem]:
        return iter(())

    def fetch(self, request: Request, shape: type[S]) -> S:
        return self.contract.read(self.transport.send(request), shape)

    def close(self) -> None:
        self.transport.http.close()

    def _login_header(self) -> dict[str, str]:
        login = self.endpoint.login
        if self.LOGIN_HEADER is None:
            return {}
        if not (login and login.isascii() and login.isprintable()):
            raise CardsyncError(
                f"{self.title} needs the connection's login as well as its password, so nothing was sent. "
                "Fill it in under Admin > Connections."
            )
        return {self.LOGIN_HEADER: login}

    def _order_in(self, response: Response) -> Order | MalformedOrder:
        return self._read_order(response.content)

    def _read_order(self, raw: bytes | msgspec.Raw) -> Order | MalformedOrder:
        try:
            order = self._as_order(self.contract.decoder(self.ORDER).decode(raw))
            if b"\\u0000" in bytes(raw) and "\\x00" in repr(order):
                raise ValueError("its text holds a NUL character")
            if not 1970 < order.created_at.year < 9999 or not 1970 < order.updated_at.year < 9999:
                raise ValueError("its times are out of range")
        except (ValueError, RecursionError) as error:
            id_field = self.contract.names(self.ORDER)["id"]
            sku_field = self.contract.names(self.ORDER_LINE)["sku"] if self.ORDER_LINE else None
            return MalformedOrder.salvage(bytes(raw), id_field, sku_field, str(error))
        return order


def page_of(response: Response, rows: Sequence[T], *, has_more: bool, cursor: str | None) -> Page[T]:
    if has_more and not cursor:
        raise UnexpectedResponse(response, "it says that there is more, but gives no cursor")
    return Page(rows, cursor if has_more else None, response)
