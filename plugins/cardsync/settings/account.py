"""One account: which vendor it is at, where its data comes from, and its limits."""

import re
from datetime import date, timedelta
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from cardsync.settings.airflow import AirflowSettings
from cardsync.settings.api import Api
from cardsync.settings.inventory import InventorySource, Source
from cardsync.settings.pricing import Pricing, Selection
from cardsync.settings.schedule import NIGHTLY, Cron, Schedule, ScheduledWorkflow
from cardsync.settings.section import Section
from cardsync.vendors.registry import VENDORS
from cardsync.vendors.vendor import Vendor

_VENDOR_NAMES = ", ".join(f"`{name}`" for name in VENDORS)

StockDrops = Literal["on_import", "on_order", "on_shipping", "on_record"]


class Guard(Section):
    percent: float = Field(
        10,
        ge=0,
        le=100,
        description="A run stops if a day's risky changes exceed this percentage of live listings, or sharp price "
        "moves this share of their value.",
    )
    listings: int = Field(20, ge=0, description="A count stops a run only when more listings than this are at risk.")


class Listings(Section):
    max_age_hours: float = Field(48, gt=0, description="An export that is more than this many hours old fails the run.")
    audit_days: float = Field(7, gt=0, description="The days between two audits, which read the live listings.")
    remove_unknown: bool = Field(False, description="Also remove listings that never were in the inventory.")
    stock_drops: StockDrops = Field("on_import", description="When the till books a marketplace sale.")
    trial: int | None = Field(
        None, gt=0, description="Sync only this many SKUs, and read them back, until the trial is ended on the page."
    )

    @property
    def till_books_by_itself(self) -> bool:
        return self.stock_drops in ("on_order", "on_shipping")

    @field_validator("stock_drops", mode="before")
    @classmethod
    def _is_not_a_guess(cls, value: object) -> object:
        if value == "when_seen":
            raise ValueError(
                "`when_seen` took counter sales for bookings, and so oversold. Use `on_import` if the till imports "
                "cardsync's files, `on_order` or `on_shipping` if it books marketplace sales by itself at that "
                "moment, or `on_record` if a booked order shows in `orders.records`"
            )
        return value


class Orders(Section):
    records: Source | None = Field(None, description="The store's own orders, to compare with the vendor's.")
    ship_within_days: float = Field(
        3, gt=0, description="A paid order that isn't shipped within this many days is a finding."
    )
    book_within_days: float = Field(1, ge=0, description="A sale that isn't booked within this many days is a finding.")
    review_days: int = Field(30, gt=0, description="For how many days a finished order is still checked.")
    history_from: date | None = Field(
        None,
        description="The first read starts at this date. By default it takes all history or, where each order costs "
        "a request, the last week.",
    )

    @property
    def review(self) -> timedelta:
        return timedelta(days=self.review_days)

    @property
    def book_within(self) -> timedelta:
        return timedelta(days=self.book_within_days)


class Catalog(Section):
    categories: tuple[str, ...] = Field(("pokemon",), min_length=1, description="CatchBack catalogs to read.")


class Webhook(Section):
    id: str = Field(description="The id of the subscription at PS.")


class Notifier(Section):
    use: str = Field(description="The import path of an Airflow notifier.")
    arguments: dict[str, Any] = Field({}, description="Its arguments, with {{ subject }} and {{ body }}.")


class Alerts(Section):
    email: tuple[str, ...] = Field((), description="Addresses to write to.")
    smtp_connection: str = Field("smtp_default", description="The Airflow connection that sends the email.")
    notifiers: tuple[Notifier, ...] = Field((), description="Any other Airflow notifiers.")
    stale_hours: float = Field(
        30,
        gt=0,
        description="Alert after this long without a good run. Unless you give it, a cron line sets the limit.",
    )

    @field_validator("email", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("email")
    @classmethod
    def _are_addresses(cls, addresses: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.search(r"[^\s@]@[^\s@]", address) for address in addresses):
            raise ValueError("an address needs its @, as in on-call@example.com")
        return addresses

    @property
    def has_recipients(self) -> bool:
        return bool(self.email or self.notifiers)

    def over(self, defaults: Self) -> Self:
        """These settings, with the defaults for those that were not written."""
        return defaults.model_copy(update={name: getattr(self, name) for name in self.model_fields_set})


class Account(Section):
    vendor: str = Field(description=f"One of {_VENDOR_NAMES}.")
    connection: str = Field(description="The Airflow connection with the vendor's base URL and credentials.")
    schedule: Cron | None = Field(NIGHTLY, description="A cron line, or null for manual runs only.")
    schedules: dict[ScheduledWorkflow, Schedule] = Field(
        {}, description="Other schedules for single DAGs, such as `reconcile_orders: '*/15 * * * *'`."
    )
    timezone: ZoneInfo = Field(ZoneInfo("UTC"), description="The zone of the schedule and of file names.")
    inventory: InventorySource | None = Field(
        None, description="The name of an inventory, or its source written in place."
    )
    pricing: Pricing = Field(default_factory=Pricing, description="How source prices become listed prices.")
    selection: Selection = Field(default_factory=Selection, description="Which stock is listed.")
    listings: Listings = Field(default_factory=Listings, description="How listings are synced.")
    guard: Guard = Field(default_factory=Guard, description="When a plan is too drastic to send.")
    orders: Orders = Field(default_factory=Orders, description="How orders are reconciled.")
    commands: Source | None = Field(None, description="The file or query that supplies commands on schedule.")
    catalog: Catalog = Field(default_factory=Catalog, description="What `sync_catalog` reads.")
    webhook: Webhook | None = Field(None, description="The PS subscription that points at our receiver.")
    alerts: Alerts = Field(default_factory=Alerts, description="Who hears when something needs a person.")
    airflow: AirflowSettings = Field(
        default_factory=AirflowSettings, description="The pool, queue, owner and tags of the account's DAGs."
    )
    api: Api = Field(default_factory=Api, description="Overrides for what is assumed about the vendor.")

    @property
    def descriptor(self) -> Vendor:
        return VENDORS[self.vendor]

    @property
    def currency(self) -> str:
        """The currency of the account's prices and orders at the vendor."""
        return self.api.currency or self.descriptor.currency

    @property
    def max_age_hours(self) -> float:
        """How old a snapshot of its inventory may be."""
        own = self.inventory.dating_max_age if self.inventory else None
        return own or self.listings.max_age_hours

    @property
    def longest_max_age_hours(self) -> float:
        """How old any one count in a snapshot may be, such as a weekly file's."""
        parts = self.inventory.parts if self.inventory else ()
        return max([self.max_age_hours, *(part.max_age_hours or 0 for part in parts)])

    def schedule_of(self, workflow: str) -> Schedule:
        own = next((each for name, each in self.schedules.items() if name == workflow), Schedule())
        return own if "cron" in own.model_fields_set else own.model_copy(update={"cron": self.schedule})

    @field_validator("vendor")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name.lower() not in VENDORS:
            raise ValueError(f"it must be one of {_VENDOR_NAMES}")
        return name.lower()

    @field_validator("inventory", mode="before")
    @classmethod
    def _is_not_blank(cls, value: object) -> object:
        if value is None:
            raise ValueError("it is blank. Give it an inventory's name or a source")
        return value

    @model_validator(mode="after")
    def _sections_suit_the_vendor(self) -> Self:
        for section in sorted(self.model_fields_set - self.descriptor.sections):
            suited = [vendor.name for vendor in VENDORS.values() if section in vendor.sections]
            if suited:
                raise ValueError(f"`{section}` is only for {' and '.join(suited)} accounts")
        absent = [name for name in self.schedules if name not in self.descriptor.workflows]
        if absent:
            raise ValueError(f"`schedules` names `{absent[0]}`, but a {self.vendor} account has no such DAG")
        if self.inventory and self.inventory.write_back and self.listings.stock_drops != "on_import":
            raise ValueError(
                f"`stock_drops: {self.listings.stock_drops}` says that something else books these sales in Shopify, so "
                "with `write_back` each would come off twice. Remove `stock_drops` if only cardsync books them, and "
                "otherwise turn `write_back` off"
            )
        if self.listings.stock_drops == "on_record" and self.orders.records is None:
            raise ValueError("`stock_drops: on_record` needs `orders.records`, the till's own list of these orders")
        return self
