"""Where stock and other tables come from."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cardsync.settings.airflow import AirflowSettings
from cardsync.settings.section import Location, Section

FormatName = Literal[
    "native", "tcgplayer", "shopify", "shopify_inventory", "cardmarket", "powertools", "woocommerce", "square", "ebay"
]
Column = Literal[
    "sku", "game", "name", "set", "number", "condition", "finish", "language", "price", "quantity",
    "rarity", "tcgplayer_sku", "product_type", "tags", "published", "set_code", "market_price", "low_price", "bin",
]  # fmt: skip
_OF_ONE_SOURCE = ("path", "sql", "connection", "sheet", "format", "max_age_hours")


class Source(Section):
    path: Location | None = Field(None, description="A file, a glob (the newest match is read) or an object-store URL.")
    sql: str | None = Field(None, description="A query to run instead of reading a file.")
    connection: str | None = Field(None, description="The Airflow connection of the database or of the object store.")
    sheet: str | None = Field(None, description="The worksheet to read, when more than one in a workbook has data.")

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        self._check_place()
        return self

    def _check_place(self) -> None:
        if bool(self.path) == bool(self.sql):
            raise ValueError("give either `path` or `sql`")
        if self.sql and not self.connection:
            raise ValueError("`sql` needs the `connection` to run it on")


class StockSource(Source):
    """One file or query of an inventory."""

    format: FormatName | None = Field(
        None, description="The export's format. By default it is recognised from the header."
    )
    columns: dict[Column, str | None] = Field(
        default_factory=dict,
        description="The header that holds an inventory column, such as `price: Price Each`. "
        "`null` leaves that column unread.",
    )
    game: str | None = Field(None, description="The game of the rows that name none, such as `mtg`.")
    decimal_mark: Literal[".", ","] | None = Field(
        None, description="Needed only when no price in the file shows whether 1,250 is 1.25 or 1250."
    )
    currency: str | None = Field(
        None,
        pattern="^[A-Z]{3}$",
        description="The currency of a source that doesn't state one. Needed only beside a source that does.",
    )
    locations: tuple[str, ...] = Field(
        (),
        description="The Shopify or Square locations whose stock counts. By default, all that an export has, "
        "or all of a live shop's that fulfil online orders.",
    )
    max_age_hours: float | None = Field(
        None, gt=0, description="Replaces `listings.max_age_hours` for this source, as for a weekly file."
    )


class InventorySource(StockSource):
    """A whole inventory: one file or query, several under `sources`, or a Shopify shop."""

    shopify: str | None = Field(
        None, description="The Airflow connection of a Shopify shop to read live, instead of `path` or `sql`."
    )
    upload: bool = Field(False, description="The exports are uploaded on the page, instead of found at a `path`.")
    write_back: bool = Field(
        False, description="Write marketplace sales to that Shopify shop, instead of into files for the till."
    )
    watch: bool = Field(
        False, description="Keep a task running that passes each sale and change of stock on as it happens."
    )
    airflow: AirflowSettings = Field(
        default_factory=AirflowSettings, description="The pool, queue, owner and tags of the DAG that watches it."
    )
    sources: tuple[StockSource, ...] = Field(
        (),
        description="Several files or queries, instead of `path` or `sql`. Their quantities add up by SKU, and a "
        "card and its price come from the first that has them. `columns`, `game`, `decimal_mark`, `currency` and "
        "`locations` may stand beside it, for all the sources that they fit.",
    )

    @property
    def parts(self) -> tuple[StockSource, ...]:
        return self.sources or (self,)

    @property
    def has_files(self) -> bool:
        return any(part.path for part in self.parts)

    @property
    def dating_max_age(self) -> float | None:
        """The `max_age_hours` of the sources that date a snapshot: those that have none, or else the most frequent."""
        return min((part.max_age_hours for part in self.parts), key=lambda hours: hours or 0)

    def _check_place(self) -> None:
        if self.shopify:
            of_files = ("sources", "decimal_mark", "currency", "upload", *_OF_ONE_SOURCE)
            self._refuse(of_files, "can't stand beside `shopify`")
        elif self.write_back:
            raise ValueError("`write_back` needs `shopify`, the connection of a shop that is read live")
        elif self.upload:
            places = ("path", "sql", "sources", "connection")
            self._refuse(places, "can't stand beside `upload`, whose files are kept in the storage")
        elif not self.sources:
            super()._check_place()
        else:
            self._refuse(_OF_ONE_SOURCE, "belongs in an entry of `sources`, not beside it")
            if len({repr(source) for source in self.sources}) < len(self.sources):
                raise ValueError("`sources` has the same entry twice, which would count its stock twice")

    def _refuse(self, keys: tuple[str, ...], reason: str) -> None:
        for key in keys:
            if getattr(self, key):
                raise ValueError(f"`{key}` {reason}")
