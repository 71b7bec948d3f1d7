"""Prices that start from an export's market columns."""

import pytest
from pydantic import ValidationError

from cardsync.errors import CardsyncError
from cardsync.listings.offer import offered
from cardsync.settings.pricing import Pricing
from tests.support.offers import by_sku, rules_of
from tests.support.world import refusal_of

HEADER = "TCGplayer Id,Product Name,TCG Market Price,TCG Low Price,Total Quantity,TCG Marketplace Price\n"
EXPORT = (
    HEADER + "1,Opt,3.00,2.0000,1,1.00\n2,Bolt,,2.0000,1,1.00\n3,Duress,0.00,n/a,1,1.00\n4,Shock,0.50,0.75,1,1.00\n"
)


def offer(inventory, pricing, selection=None):
    return offered(inventory.rows, rules_of({"exchange_rate": 1, **pricing}, selection, stated=inventory.currency), {})


@pytest.mark.parametrize(
    ("pricing", "cents"),
    [
        ({}, [100, 100, 100, 100]),
        ({"base": "Market"}, [300, 100, 100, 50]),
        ({"base": ["market", "low"]}, [300, 200, 100, 50]),
        ({"base": ["low", "market", "own"]}, [200, 200, 100, 75]),
        ({"base": "market", "at_least": "low"}, [300, 200, 100, 75]),
        ({"base": "market", "at_least": "own"}, [300, 100, 100, 100]),
        ({"at_least": "market"}, [300, 100, 100, 100]),
        ({"base": "market", "exchange_rate": 2, "markup_percent": 10, "floor": 1.5}, [660, 220, 220, 150]),
        ({"base": "market", "rules": [{"when": {"min_price": 3}, "base": "low"}]}, [200, 100, 100, 50]),
        ({"rules": [{"when": {"max_price": 1}, "base": "low"}]}, [200, 200, 100, 75]),
        ({"at_least": "low", "rules": [{"when": {"min_price": 2}, "at_least": None}]}, [100, 100, 100, 100]),
    ],
)
def test_the_first_price_that_a_card_has_is_its_base(read, pricing, cents):
    assert offer(read(EXPORT), pricing)["price_cents"].tolist() == cents


def test_each_price_says_where_it_came_from(read, save):
    overrides = {"path": save("sku,price\n2,9.00\n", "overrides.csv")}
    rules = [{"when": {"min_price": 3}, "markup_percent": 5}]
    listings = offer(read(EXPORT), {"base": "market", "at_least": "low", "rules": rules, "overrides": overrides})
    assert by_sku(listings, "price_rule") == {
        "1": "rule 1: from 3.00; market price",
        "2": "override",
        "3": "default; own price",
        "4": "default; low price",
    }


def test_a_selection_rule_goes_by_the_base_too(read):
    listings = offer(read(EXPORT), {"base": "market"}, {"rules": [{"when": {"min_price": 3}, "buffer": 1}]})
    assert listings["sku"].tolist() == ["2", "3", "4"]


@pytest.mark.parametrize(
    ("title", "cell", "columns"),
    [
        ("market_price", "2.50", {}),
        ("Trend", "$2.50", {"market_price": "Trend"}),
        ("Cents", "250", {"market_price": "Cents"}),
    ],
)
def test_any_column_can_be_the_market_price(read, title, cell, columns):
    inventory = read(f"sku,quantity,price,{title}\nA,1,1.00,{cell}\n", columns=columns)
    assert offer(inventory, {"base": "market"})["price_cents"].tolist() == [250]


def test_the_market_price_comes_from_the_first_source_that_has_it(join):
    inventory = join(
        "sku,quantity,price,low price\nA,1,1,5\nB,1,1,\nC,1,1,\n", "sku,quantity,low price\nB,0,7\nA,0,9\n"
    )
    assert by_sku(offer(inventory, {"base": "low"}), "price_cents") == {"A": 500, "B": 700, "C": 100}


@pytest.mark.parametrize(
    "export",
    [
        "sku,quantity,price\nA,1,1.00\n",
        "sku,quantity,Price (CAD),Market Price (USD)\nA,1,1.00,2.00\n",
        "sku,quantity,Price (CAD),Market Price\nA,1,1.00,2.00 €\n",
    ],
)
def test_a_missing_or_foreign_market_price_is_refused(read, export):
    with pytest.raises(CardsyncError, match="no column `market_price` in the currency of its own prices"):
        offer(read(export), {"base": "market"})


@pytest.mark.parametrize("base", [[], ["own", "market"], "mid"])
def test_a_base_that_cannot_be_meant_is_refused(base):
    with pytest.raises(ValidationError):
        Pricing(base=base)


def sync_at(shop, market_prices):
    shop.settings["pricing"] = {"base": "market", "exchange_rate": 1}
    shop.clock.advance(days=1)
    rows = [f"{sku},Card,{price},,1,1.00\n" for sku, price in enumerate(market_prices, 1)]
    shop.save_export((HEADER + "".join(rows)).encode())
    return refusal_of(shop.sync)


def test_a_steep_fall_of_one_market_price_waits_for_a_person(shop):
    sync_at(shop, ["450.00", "20.00"])
    sync_at(shop, ["4.50", "20.00"])
    assert shop.findings == {("price_drop", "4.50")}


def test_the_guard_stops_an_export_whose_market_prices_are_all_blank(shop):
    sync_at(shop, ["5.00"] * 40)
    assert "price" in sync_at(shop, [""] * 40)
