"""The objects in Shopify's replies, with only the fields that cardsync asks for."""

from datetime import datetime
from typing import Generic, TypeVar

import msgspec

from cardsync.transport.messages import Response, UnexpectedResponse
from cardsync.transport.pagination import Page

T = TypeVar("T")


class Node(msgspec.Struct, rename="camel", frozen=True):
    """An object in a reply."""


class Location(Node, frozen=True):
    id: str
    name: str
    is_active: bool
    fulfills_online_orders: bool


class Shop(Node, frozen=True):
    name: str
    myshopify_domain: str
    currency_code: str


class Data(msgspec.Struct, Generic[T]):
    data: T


class _Scope(Node, frozen=True):
    handle: str


class _Installation(Node, frozen=True):
    access_scopes: list[_Scope]


class About(Node, frozen=True):
    shop: Shop
    current_app_installation: _Installation


class _PageInfo(Node, frozen=True):
    has_next_page: bool
    end_cursor: str | None


class _Connection(Node, Generic[T], frozen=True):
    nodes: list[T]
    page_info: _PageInfo

    def page(self, response: Response) -> Page[T]:
        if self.page_info.has_next_page and not self.page_info.end_cursor:
            raise UnexpectedResponse(response, "it says that there is more, but gives no cursor")
        return Page(self.nodes, self.page_info.end_cursor if self.page_info.has_next_page else None, response)


class Locations(Node, frozen=True):
    locations: _Connection[Location]


class _Channel(Node, frozen=True):
    handle: str


class _Channels(Node, frozen=True):
    nodes: list[_Channel]


class Publication(Node, frozen=True):
    id: str
    channels: _Channels


class Publications(Node, frozen=True):
    publications: _Connection[Publication]


class _Variant(Node, frozen=True):
    id: str


class _Variants(Node, frozen=True):
    nodes: list[_Variant]


class _Item(Node, frozen=True):
    id: str
    sku: str | None
    variants: _Variants | None


class _Quantity(Node, frozen=True):
    quantity: int


class Level(Node, frozen=True):
    is_active: bool
    updated_at: datetime
    item: _Item
    quantities: tuple[_Quantity]


class Levels(Node, frozen=True):
    inventory_levels: _Connection[Level]


class ChangedRecord(Node, frozen=True):
    """A product or a variant that was changed or deleted."""

    changed_at: datetime
    subject: str | None = None
    """Its id. An event that is only a comment has none."""


class ChangedRecords(Node, frozen=True):
    changes: _Connection[ChangedRecord]
