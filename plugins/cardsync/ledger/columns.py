"""Column types that behave the same on SQLite and Postgres."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql


class Time(sa.TypeDecorator[datetime]):
    """An instant. SQLite has no time zones, so it holds UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def result_processor(self, dialect: sa.Dialect, coltype: object) -> Callable[[Any], datetime | None]:
        if dialect.name == "sqlite":
            # Parsing the text and then adding the zone would take four times as long.
            return lambda text: text and datetime.fromisoformat(f"{text}Z")
        return lambda time: time and time.astimezone(UTC)


class Text(sa.TypeDecorator[str]):
    """Text from files and vendors. Postgres can't store a NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and _storable(value)


class Texts(sa.TypeDecorator[Collection[str]]):
    """Many texts as one parameter: an array in Postgres, and JSON in SQLite."""

    impl = sa.Text
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return sa.Text() if dialect.name == "sqlite" else postgresql.ARRAY(sa.Text, dimensions=1)

    def process_bind_param(self, value: Collection[str] | None, dialect: sa.Dialect) -> str | list[str]:
        texts = [_storable(each) for each in value or ()]
        return msgspec.json.encode(texts).decode() if dialect.name == "sqlite" else texts


class Span(NamedTuple):
    """A moment that is known only to lie between two times."""

    earliest: datetime
    latest: datetime

    @classmethod
    def at(cls, moment: datetime) -> "Span":
        return cls(moment, moment)


class Spans(sa.TypeDecorator[tuple[Span, ...]]):
    """Several of those, as JSON text."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: tuple[Span, ...] | None, dialect: sa.Dialect) -> str | None:
        return msgspec.json.encode(value).decode() if value else None

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> tuple[Span, ...]:
        return msgspec.json.decode(value, type=tuple[Span, ...]) if value else ()


def _storable(text: str) -> str:
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


Count = sa.BigInteger()
# SQLite numbers rows by itself only in a column declared as INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = sa.JSON(none_as_null=True)
