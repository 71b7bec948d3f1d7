"""The sample store: real cards with made-up stock and prices, and an account at each of the sandbox's vendors."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from importlib.resources import files
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import yaml

from cardsync.cli.local.home import Connection
from cardsync_sandbox.sandbox import VENDORS, Sandbox
from cardsync_sandbox.shopify.api import CLIENT_ID
from cardsync_sandbox.vendor import API_KEY

ACCOUNTS = {"shop": "snapcaster", "packs": "catchback", "mats": "ps"}
SHOPIFY_ACCOUNT = "annex"
"""A second store at Snapcaster, which keeps its stock in Shopify."""
POOL_ACCOUNT = "pool"
"""The shop's store at Mana Pool, which sells the Magic cards of the same shelf in US dollars."""
PACK_PURCHASE = {"id": "restock-9", "action": "buy_packs", "pack_type": "bronze", "quantity": 2}
MAT_ORDER = {
    "id": "web-5512",
    "action": "place_order",
    "body": json.dumps({"items": [{"sku": "MAT-01", "quantity": 1}]}),
}

_PERCENT_OF_PRICE = {"nm": 100, "lp": 88, "mp": 72, "hp": 55}
_MAGIC_PRINTINGS = (("nonfoil", "en", 100), ("foil", "en", 160), ("nonfoil", "fr", 90), ("nonfoil", "ja", 110))
_OTHER_PRINTINGS = (("", "en", 100),)
_SHARE_IN_STOCK = 0.75
_FIRST_TCGPLAYER_SKU = 1001
_MAGIC_SINGLE = {"productType": "MTG Single"}


@dataclass(frozen=True)
class Card:
    """One row of the till's export."""

    sku: str
    game: str
    name: str
    set: str
    condition: str
    finish: str
    language: str
    price: Decimal
    quantity: int
    tcgplayer_sku: int | None = None
    """Made up."""

    def __str__(self) -> str:
        return f"{self.name} ({self.condition.upper()}{', foil' if self.finish == 'foil' else ''})"


def opening_stock() -> list[Card]:
    """The same every time."""
    dice = Random(1)
    stock = list[Card]()
    lines = files(__package__).joinpath("cards.csv").read_text(encoding="utf-8").splitlines()
    for number, row in enumerate(csv.DictReader(lines), 1):
        printings = _MAGIC_PRINTINGS if row["game"] == "mtg" else _OTHER_PRINTINGS
        for (finish, language, premium), (condition, percent) in product(printings, _PERCENT_OF_PRICE.items()):
            if dice.random() < _SHARE_IN_STOCK:
                sku = f"{row['set_code']}-{number:03}-{language}{'-f' if finish == 'foil' else ''}-{condition}".upper()
                price = round(Decimal(row["price"]) * premium * percent / 10_000, 2)
                quantity = dice.randint(1, 3 if price > 20 else 12)
                card = (row["game"], row["name"], row["set"], condition, finish, language)
                stock.append(Card(sku, *card, price, quantity, tcgplayer_sku=_FIRST_TCGPLAYER_SKU + len(stock)))
    return stock


def connections(box: Sandbox) -> dict[str, Connection]:
    """Each repeats the URL's port, without which Airflow's Test button refuses a saved connection."""
    accounts = {
        f"{vendor}_{name}": Connection(vendor, box.url + VENDORS[vendor].prefix, API_KEY, port=box.port)
        for name, vendor in ACCOUNTS.items()
    }
    annex = box.add("snapcaster", SHOPIFY_ACCOUNT)
    pool = box.manapool
    return {
        **accounts,
        f"snapcaster_{SHOPIFY_ACCOUNT}": Connection("snapcaster", annex.url, annex.api_key, port=box.port),
        f"manapool_{POOL_ACCOUNT}": Connection("manapool", pool.url, pool.api_key, pool.email, box.port),
        "shopify": Connection("shopify", box.shopify.url, API_KEY, CLIENT_ID, box.port),
    }


def stock_shopify(box: Sandbox) -> list[Card]:
    """Give the sandbox's Shopify shop some cards, titled as BinderPOS does it, and return them."""
    cards = [card for card in opening_stock() if (card.game, card.finish, card.language) == ("mtg", "nonfoil", "en")]
    for card in cards:
        title = f"{card.name} [{card.set}]"
        options = {"Condition": card.condition.upper()}
        box.shopify.add_variant(card.sku, card.quantity, str(card.price), title, options, product=_MAGIC_SINGLE)
    return cards


class Store:
    """The store's files, in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "cardsync.yaml"
        self.inventory = folder / "inventory.csv"

    def configure(self, webhook_id: str | None = None) -> None:
        accounts: dict[str, dict[str, Any]] = {
            name: {"vendor": vendor, "connection": f"{vendor}_{name}", "commands": {"path": _commands_file(name)}}
            for name, vendor in ACCOUNTS.items()
        }
        accounts["shop"]["inventory"] = {"path": self.inventory.name}
        accounts[POOL_ACCOUNT] = {
            "vendor": "manapool",
            "connection": f"manapool_{POOL_ACCOUNT}",
            "inventory": {"path": self.inventory.name},
            "pricing": {"currency": "CAD", "exchange_rate": 0.73},
            # The default pace is for the real service.
            "api": {"requests_per_minute": 600},
        }
        accounts[SHOPIFY_ACCOUNT] = {
            "vendor": "snapcaster",
            "connection": f"snapcaster_{SHOPIFY_ACCOUNT}",
            "inventory": {"shopify": "shopify", "write_back": True},
        }
        if webhook_id:
            accounts["mats"]["webhook"] = {"id": webhook_id}
        self.config.write_text(yaml.safe_dump({"accounts": accounts}, sort_keys=False), encoding="utf-8")
        self.ask("packs", PACK_PURCHASE)
        self.ask("mats", MAT_ORDER)

    def export(self, stock: Iterable[Card]) -> None:
        _write_csv(self.inventory, [asdict(card) for card in stock])

    def ask(self, account: str, *commands: Mapping[str, object]) -> None:
        _write_csv(self.folder / _commands_file(account), commands)


def _commands_file(account: str) -> str:
    return f"{account}_commands.csv"


def _write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, dict.fromkeys(column for row in rows for column in row), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
