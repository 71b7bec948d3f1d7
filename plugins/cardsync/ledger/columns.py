"""Column types that behave the same on SQLite and Postgres."""

from datetime import UTC, datetime

import sqlalchemy as sa


class Time(sa.TypeDecorator[datetime]):
    """An instant. SQLite has no time zones, so it holds UTC."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Text(sa.TypeDecorator[str]):
    """Text from files and vendors. Postgres can't store a NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\0", "\N{REPLACEMENT CHARACTER}")


Count = sa.BigInteger()
# SQLite numbers rows by itself only in a column declared as INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Json = sa.JSON(none_as_null=True)
