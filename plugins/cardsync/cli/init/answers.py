"""What only the store can say, and the settings file that it makes."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from zoneinfo import ZoneInfo

import yaml

from cardsync.vendors.vendor import Vendor

INVENTORY = "main"
TRIAL = 5

_NOTES = {
    "path": "the newest match is read",
    "upload": "upload each export on the page, under Morning routine",
    "shopify": "the connection, under Admin > Connections",
    "write_back": "take each marketplace sale off Shopify's count",
}


@dataclass(frozen=True)
class Answers:
    inventory: Mapping[str, object]
    """Its settings."""
    vendors: list[Vendor]
    currency: str
    rates: Mapping[str, Decimal | None]
    """For each vendor that sells in another currency. None where the store hasn't said."""
    zone: ZoneInfo
    stock_drops: str | None
    """None where cardsync writes the sales back."""
    emails: list[str]


def connection_id(vendor: Vendor) -> str:
    return f"{vendor.name}_{INVENTORY}"


def settings_file(answers: Answers) -> str:
    lines = [
        "# This store's settings. An edit takes effect within a minute, with no restart.",
        "# No secret belongs here. They are under Admin > Connections.",
        "",
        "inventories:",
        f"  {INVENTORY}:",
        *_inventory(answers),
        "",
        "accounts:",
        *(line for vendor in answers.vendors for line in _account(answers, vendor)),
        "",
        *_alerts(answers),
    ]
    return "\n".join(lines) + "\n"


def _inventory(answers: Answers) -> Iterator[str]:
    for key, value in answers.inventory.items():
        yield _line(f"    {key}: {_written(value)}", _NOTES.get(key))
    note = "take a sold card off within seconds, and not at 02:00"
    if "shopify" in answers.inventory:
        yield _line("    watch: true", note)
    else:
        yield _line("    # watch: true", f"{note}; then unpause {INVENTORY}_watch_stock")


def _account(answers: Answers, vendor: Vendor) -> Iterator[str]:
    yield f"  {vendor.name}:"
    yield f"    vendor: {vendor.name}"
    yield f"    connection: {connection_id(vendor)}"
    yield f"    inventory: {INVENTORY}"
    yield f"    timezone: {answers.zone.key}"
    yield "    listings:"
    if answers.stock_drops:
        yield _line(f"      stock_drops: {answers.stock_drops}", "when the till books a marketplace sale")
    yield _line(f"      trial: {TRIAL}", "only this many are synced until you press Sync everything")
    yield "    pricing:"
    yield _line(f"      currency: {answers.currency}", "of the inventory's prices")
    if vendor.name in answers.rates:
        rate = answers.rates[vendor.name]
        meaning = f"1 {answers.currency} in {vendor.currency}"
        yield _line(
            f"      exchange_rate: {rate or ''}", meaning if rate else f"{meaning}; nothing is listed without it"
        )
    yield "      # markup_percent: 5"


def _alerts(answers: Answers) -> list[str]:
    if answers.emails:
        return ["alerts:", _line(f"  email: {_written(answers.emails)}", "sent through the connection smtp_default")]
    return [
        "# Nobody is told of an oversold card or a failed run. Email needs the connection smtp_default, with a",
        "# `from_email`, and these lines:",
        "# alerts:",
        "#   email: on-call@example.com",
    ]


def _line(setting: str, note: str | None) -> str:
    return f"{setting:<32}  # {note}" if note else setting


def _written(value: object) -> str:
    """The value as YAML on one line, quoted wherever it would otherwise be read as something else."""
    # A tuple becomes a list on its way through JSON.
    as_a_list = yaml.safe_dump([json.loads(json.dumps(value))], default_flow_style=True, allow_unicode=True, width=1e9)
    return as_a_list.strip()[1:-1]
