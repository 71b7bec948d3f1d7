"""The questions of `cardsync init`, in their order. Nothing is written until all are answered."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import typer
from pendulum.tz.local_timezone import get_local_timezone

from cardsync.cli.init import asking, credentials
from cardsync.cli.init.answers import Answers, connection_id
from cardsync.cli.init.asking import MARKETPLACES, Asker
from cardsync.cli.init.stock import SHOPIFY_CONNECTION, Found
from cardsync.cli.local.home import Connection
from cardsync.errors import CardsyncError
from cardsync.vendors.vendor import Vendor

_TILLS = {
    "on_import": "when I import or type in cardsync's file of sales",
    "on_order": "by itself, as soon as the order is placed",
    "on_shipping": "by itself, when the order ships",
}
_WRITE_BACK = "write_back"


@dataclass(frozen=True)
class Interview:
    asker: Asker
    found: Found
    store: Path
    sandbox_port: int | None
    """Where the marketplaces' stand-in is, for a store that is only tried out."""

    def answers(self, vendors: list[Vendor]) -> Answers:
        ask = self.asker.ask
        question = f"Which marketplaces ({', '.join(MARKETPLACES)} or both)"
        vendors = vendors or ask(question, asking.marketplaces, self._likely_marketplace().name)
        currency = self.found.inventory.currency
        currency = currency or ask("The currency of your prices", asking.currency, vendors[0].currency)
        rates = {}
        for vendor in vendors:
            if vendor.currency != currency:
                question = f"{vendor.title} sells in {vendor.currency}. What is 1 {currency} in {vendor.currency}"
                rates[vendor.name] = ask(question, partial(asking.exchange_rate, currency, vendor.currency), "")
        zone = ask("The store's time zone", asking.time_zone, _this_machines_zone())
        till = self._till()
        inventory = self._inventory(writes_back=till == _WRITE_BACK)
        emails = ask("Who gets alerts (email addresses, or blank for nobody)", asking.addresses, "")
        return Answers(inventory, vendors, currency, rates, zone, None if till == _WRITE_BACK else till, emails)

    def connections(self, answers: Answers) -> dict[str, Connection]:
        connections = {}
        if self.found.shop:
            connections[SHOPIFY_CONNECTION] = self.found.shop
        if answers.emails:
            connections["smtp_default"] = credentials.at_the_mail_server(self.asker, answers.emails[0])
        for vendor in answers.vendors:
            if self.sandbox_port:
                connections[connection_id(vendor)] = credentials.at_the_sandbox(vendor, self.sandbox_port)
            else:
                connections[connection_id(vendor)] = credentials.at_the_marketplace(self.asker, vendor)
        return connections

    def _likely_marketplace(self) -> Vendor:
        in_its_currency = (each for each in MARKETPLACES.values() if each.currency == self.found.inventory.currency)
        return next(in_its_currency, next(iter(MARKETPLACES.values())))

    def _till(self) -> str:
        choices = dict(_TILLS)
        # The sandbox's sales are made up, and must never come off a real shop's count.
        if self.found.shop and not self.sandbox_port:
            choices = {_WRITE_BACK: "cardsync should take it off Shopify's count", **choices}
        by_number = {str(number): name for number, name in enumerate(choices, 1)}
        typer.echo("A sold card is held off the listings until your till has booked the sale. That happens:")
        for number, name in by_number.items():
            typer.echo(f"  {number}. {choices[name]}")

        def choice(answer: str) -> str:
            if answer not in (*by_number, *choices):
                raise CardsyncError(f"Give a number from 1 to {len(choices)}.")
            return by_number.get(answer, answer)

        return self.asker.ask("Which, once any other sync tool is off", choice, "1")

    def _inventory(self, *, writes_back: bool) -> dict[str, object]:
        settings = self.found.source.model_dump(exclude_defaults=True)
        if self.found.shop:
            return settings | {"write_back": writes_back}
        del settings["path"]
        # TCGplayer's exports arrive in a browser, whose user then needs the page's file for TCGplayer too.
        if self.found.is_tcgplayers_own and self.asker.confirm("Upload each new export on the page?", default=True):
            return {"upload": True, **settings}
        return {"path": self.found.path_of_later_exports(self.store), **settings}


def _this_machines_zone() -> str:
    with suppress(Exception):
        return asking.time_zone(str(get_local_timezone().name)).key
    return "UTC"
