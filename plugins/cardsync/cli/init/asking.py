"""Questions at the terminal. An answer that can't be used is explained, and asked for again."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from typing import TypeVar
from zoneinfo import ZoneInfo, available_timezones

import typer

from cardsync.errors import CardsyncError
from cardsync.settings.pricing import HIGHEST_RATE
from cardsync.vendors.registry import VENDORS
from cardsync.vendors.vendor import Vendor

T = TypeVar("T")

MARKETPLACES = {name: vendor for name, vendor in sorted(VENDORS.items()) if vendor.is_marketplace}
_LEAST_CAD_PER_USD = Decimal("0.9")
_MOST_CAD_PER_USD = Decimal(2)


@dataclass(frozen=True)
class Asker:
    takes_defaults: bool

    def ask(self, question: str, parse: Callable[[str], T], default: str | None = None) -> T:
        """A question with no default is asked even under `--yes`."""
        if self.takes_defaults and default is not None:
            typer.echo(f"{question}: {default or '(none)'}")
            return parse(default)
        while True:
            answer = typer.prompt(question, default=default, show_default=bool(default))
            try:
                return parse(answer.strip())
            except CardsyncError as error:
                typer.echo(f"  {error}")

    def confirm(self, question: str, *, default: bool) -> bool:
        if self.takes_defaults:
            typer.echo(f"{question} {'yes' if default else 'no'}")
            return default
        return typer.confirm(question, default=default)

    def secret(self, question: str, *, is_required: bool = False) -> str:
        if self.takes_defaults and not is_required:
            return ""
        default = None if is_required else ""
        return str(typer.prompt(f"{question} (not shown)", default, hide_input=True, show_default=False)).strip()


def marketplaces(answer: str) -> list[Vendor]:
    words = re.findall(r"\w+", answer.lower().replace("mana pool", "manapool"))
    names = list(MARKETPLACES) if words == ["both"] else [word for word in words if word != "and"]
    if not names or not set(names) <= MARKETPLACES.keys():
        raise CardsyncError(f"{answer!r} is no marketplace that cardsync knows. It has {' and '.join(MARKETPLACES)}.")
    return [MARKETPLACES[name] for name in dict.fromkeys(names)]


def currency(answer: str) -> str:
    if not re.fullmatch("[A-Za-z]{3}", answer):
        raise CardsyncError("Give the currency's three letters, such as USD or CAD.")
    return answer.upper()


def exchange_rate(ours: str, theirs: str, answer: str) -> Decimal | None:
    if not answer:
        return None
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+", answer) and 0 < Decimal(answer) <= HIGHEST_RATE):
        raise CardsyncError(f"Give a number above 0 and up to {HIGHEST_RATE}, with a point, such as 1.37.")
    rate = Decimal(answer)
    if {ours, theirs} == {"USD", "CAD"}:
        # A lost point, or the rate of the other direction, would misprice every card.
        cad_per_usd = rate if ours == "USD" else 1 / rate
        if not _LEAST_CAD_PER_USD <= cad_per_usd <= _MOST_CAD_PER_USD:
            example = "1.37" if ours == "USD" else "0.73"
            raise CardsyncError(
                f"That would list a card of 10.00 {ours} at {10 * rate:,.2f} {theirs}. Give a rate such as {example}, "
                "or leave it blank and put yours in the settings."
            )
    return rate


def time_zone(answer: str) -> ZoneInfo:
    """A zone's name in any case, or only its city."""
    wanted = answer.lower().replace(" ", "_")
    # EST and the like know no summer time, and would misdate every export for half the year.
    zones = [zone for zone in sorted(available_timezones()) if "/" in zone or zone == "UTC"]
    spellings = {zone.rpartition("/")[2].lower(): zone for zone in reversed(zones)}
    spellings |= {zone.lower(): zone for zone in zones}
    if wanted in spellings:
        return ZoneInfo(spellings[wanted])
    near = [spellings[each] for each in get_close_matches(wanted, spellings, n=1, cutoff=0.87)]
    advice = f"Did you mean {near[0]}?" if near else "Name a region and a city, as in America/Toronto."
    raise CardsyncError(f"{answer!r} is no time zone. {advice}")


def addresses(answer: str) -> list[str]:
    found = re.findall(r"[^\s,;]+", answer)
    for address in found:
        if not re.fullmatch(r"[^@]+@[^@]+", address):
            raise CardsyncError(f"{address!r} is no email address. One looks like on-call@example.com.")
    return found


def port(answer: str) -> int:
    if not (re.fullmatch("[0-9]{1,5}", answer) and 0 < int(answer) < 2**16):
        raise CardsyncError("A port is a number from 1 to 65535.")
    return int(answer)
