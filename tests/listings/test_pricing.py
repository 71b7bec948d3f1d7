from decimal import ROUND_HALF_UP, Decimal

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from cardsync.errors import CardsyncError
from cardsync.listings.offer import offered
from cardsync.settings.config import explain
from cardsync.settings.pricing import Pricing
from tests.support.offers import Variables, by_sku, rules_of, stock_of

PLAIN = stock_of(A={"price_cents": 10}, B={"price_cents": 150}, C={"price_cents": 813})
CARDS = stock_of(
    A={"game": "mtg", "set": "Ixalan", "rarity": "M", "condition": "nm", "finish": "foil", "price_cents": 100},
    B={"game": "pokemon", "set": "Base Set", "rarity": "Holo Rare", "condition": "hp", "price_cents": 500},
    C={"price_cents": 900},
)


def prices(stock, pricing, **options):
    return by_sku(offered(stock, rules_of(pricing, **options), {}), "price_cents")


@pytest.mark.parametrize(
    ("pricing", "cents"),
    [
        ({}, [10, 150, 813]),
        ({"currency": "usd", "exchange_rate": 1.37}, [14, 206, 1114]),
        ({"currency": "USD", "exchange_rate": 1}, [10, 150, 813]),
        ({"currency": "USD", "exchange_rate": 1.37, "markup_percent": 10}, [15, 226, 1225]),
        ({"floor": 0.25}, [25, 150, 813]),
        ({"round_to": 0.25}, [25, 150, 825]),
        ({"round_to": 0.5, "rounding": "up"}, [50, 150, 850]),
        ({"round_to": 0.05, "rounding": "down"}, [10, 150, 810]),
        ({"markup_percent": -99}, [1, 2, 8]),
        ({"ending": 0.99}, [99, 199, 899]),
        ({"ending": 0.5}, [50, 150, 850]),
        ({"ending": 0}, [100, 200, 900]),
        ({"ending": 0.99, "floor": 1.25}, [125, 199, 899]),
    ],
)
def test_prices_are_exact_and_round_once(pricing, cents):
    assert list(prices(PLAIN, pricing).values()) == cents


@seed(7)
@settings(max_examples=50)
@given(st.integers(100, 10**9), st.decimals("0.5", "200", places=10), st.decimals("-50", "300", places=2))
def test_any_rate_and_markup_agree_with_decimal_arithmetic(cents, rate, markup):
    found = prices(stock_of(A={"price_cents": cents}), {"exchange_rate": rate, "markup_percent": markup}, stated="USD")
    assert found["A"] == (cents * rate * (100 + markup) / 100).quantize(1, ROUND_HALF_UP)


@pytest.mark.parametrize(
    ("when", "doubled"),
    [
        ({"game": "Pokémon TCG"}, "B"),
        ({"game": ["Magic", "pokemon"]}, "AB"),
        ({"set": "base set"}, "B"),
        ({"rarity": "mythic"}, "A"),
        ({"rarity": "holo rare"}, "B"),
        ({"condition": "HP"}, "B"),
        ({"finish": "Foil"}, "A"),
        ({"min_price": 5}, "BC"),
        ({"max_price": 5}, "AB"),
        ({"min_price": 1.01, "max_price": 8.99}, "B"),
        ({"game": "mtg", "condition": "hp"}, ""),
    ],
)
def test_a_rule_prices_exactly_the_cards_that_meet_all_its_conditions(when, doubled):
    expected = {sku: cents * (2 if sku in doubled else 1) for sku, cents in {"A": 100, "B": 500, "C": 900}.items()}
    assert prices(CARDS, {"rules": [{"when": when, "markup_percent": 100}]}) == expected


def test_the_first_rule_that_matches_wins_and_is_named():
    rules = [{"when": {"game": "pokemon"}, "markup_percent": 20}, {"when": {"min_price": 5}, "markup_percent": 50}]
    listings = offered(CARDS, rules_of({"markup_percent": 10, "rules": rules}), {})
    assert by_sku(listings, "price_cents") == {"A": 110, "B": 600, "C": 1350}
    assert by_sku(listings, "price_rule") == {"A": "default", "B": "rule 1: game pokemon", "C": "rule 2: from 5.00"}


def test_a_price_band_goes_by_the_sources_price():
    pricing = {"exchange_rate": 2, "rules": [{"when": {"max_price": 1}, "floor": 3}]}
    assert prices(CARDS, pricing, stated="USD")["A"] == 300


@pytest.mark.parametrize(
    ("above", "rule", "cents"),
    [
        ({"markup_percent": 10, "ending": 0.99}, {"floor": 1}, 599),
        ({"markup_percent": 10}, {"markup_percent": 0}, 490),
        ({"ending": 0.99}, {"ending": None}, 490),
        ({"ending": 0.99}, {"round_to": 0.25}, 500),
        ({"round_to": 0.25}, {"ending": 0.99}, 499),
        ({"round_to": 0.25}, {"rounding": "down"}, 475),
    ],
)
def test_a_rule_replaces_only_the_keys_that_it_has(above, rule, cents):
    pricing = {**above, "rules": [{"when": {"min_price": 1}, **rule}]}
    assert prices(stock_of(A={"price_cents": 490}), pricing) == {"A": cents}


def test_any_number_of_rules_keep_their_order():
    stock = stock_of(**{f"S{price}": {"price_cents": price * 100} for price in range(1, 141)})
    rules = [{"when": {"max_price": price}, "floor": 1000 + price} for price in range(1, 140)]
    assert list(prices(stock, {"rules": rules}).values()) == [*range(1001_00, 1140_00, 100), 140_00]


def test_a_rule_by_rarity_is_an_error_where_the_inventory_has_none():
    with pytest.raises(CardsyncError, match=r"`pricing.rules` goes by the column `rarity`"):
        prices(PLAIN, {"rules": [{"when": {"rarity": "rare"}, "floor": 1}]})


@pytest.mark.parametrize(
    ("pricing", "advice"),
    [
        ({"round_to": 0.99}, "write `ending: 0.99`"),
        ({"rules": [{"when": {"game": "mtg"}, "round_to": 0.95}]}, "write `ending: 0.95`"),
        ({"ending": 99}, "written as in 0.99"),
        ({"ending": 0.99, "round_to": 0.25}, "remove `round_to`"),
        ({"ending": 0.99, "rounding": "down"}, "always goes up"),
        ({"ending": 0.99, "rules": [{"when": {"game": "mtg"}, "rounding": "down"}]}, "rule 1 needs a `round_to`"),
        ({"rules": [{"when": {}, "floor": 1}]}, "needs a condition"),
        ({"rules": [{"when": {"game": [], "min_price": 1}}]}, "`game` is an empty list"),
        ({"rules": [{"when": {"min_price": 2, "max_price": 1}}]}, "no card would match"),
        ({"exchange_rate": 0}, "`exchange_rate` is wrong: Input should be greater than 0"),
        ({"exchange_rate": {"variable": "a", "path": "b"}}, "`exchange_rate.path` is not a known key"),
    ],
)
def test_a_setting_that_cannot_be_meant_is_refused_with_the_fix(pricing, advice):
    with pytest.raises(ValidationError) as refusal:
        Pricing(**pricing)
    assert advice in explain(refusal.value)
    assert refusal.value.error_count() == 1


@pytest.mark.parametrize(
    ("stated", "pricing", "cause"),
    [
        ("USD", {}, "Set `pricing.exchange_rate`"),
        (None, {"currency": "EUR"}, "Set `pricing.exchange_rate`"),
        ("USD", {"currency": "CAD"}, "`pricing.currency` is CAD"),
        (None, {"exchange_rate": 1.37}, "Name their currency"),
        (None, {"exchange_rate": {"variable": "usd_cad"}}, "Name their currency"),
    ],
)
def test_currencies_are_never_mixed_silently(stated, pricing, cause):
    with pytest.raises(CardsyncError, match=cause):
        rules_of(pricing, stated=stated)


def test_a_rate_comes_from_a_variable():
    pricing, variables = {"exchange_rate": {"variable": "usd_cad"}}, Variables(usd_cad=" 1.3725\n")
    rules = rules_of(pricing, stated="USD", connections=variables)
    assert rules.exchange_rate == Decimal("1.3725")
    assert by_sku(offered(CARDS, rules, {}), "price_cents")["C"] == 1235


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "no Variable named 'usd_cad'"),
        ({"usd_cad": ""}, "is not a number"),
        ({"usd_cad": "NaN"}, "is not a number"),
        ({"usd_cad": "0"}, "must be above 0"),
        ({"usd_cad": "1,372"}, "is ambiguous"),
        ({"usd_cad": "0.73 USD"}, "marketplace's currency"),
    ],
)
def test_a_missing_or_unreadable_variable_fails(variables, cause):
    with pytest.raises(CardsyncError, match=cause):
        rules_of({"exchange_rate": {"variable": "usd_cad"}}, stated="USD", connections=Variables(**variables))


@pytest.mark.parametrize(
    "content",
    ["1.37", "1,37\r\n", "rate\n1.37\n", "USD/CAD\n1,37\n", "Rates\n\nDate;Exchange Rate\n2026-10-20;1,37\n;\n"],
)
def test_a_rate_comes_from_a_file_as_people_save_it(save, content):
    rules = rules_of({"exchange_rate": {"path": save(content, "rate.csv")}}, stated="USD")
    assert rules.exchange_rate == Decimal("1.37")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("rate\n", "no row"),
        ("1.36\n1.37\n", "several rows"),
        ("currency,rate\nEUR,1.5\nUSD,1.37\n", "several rows"),
        ("date,close\n2026-10-20,1.37\n", "no column headed `rate`"),
        ("date,rate\n2026-10-20,1,37\n", "on line 2"),
        ("rate,note\n1,37\n", "splits the rate"),
        ("rate\n#N/A\n", "is not a number"),
    ],
)
def test_a_rate_file_that_does_not_give_one_rate_fails(save, content, cause):
    with pytest.raises(CardsyncError, match=rf"`pricing.exchange_rate`: rate.csv can't be used: .*{cause}"):
        rules_of({"exchange_rate": {"path": save(content, "rate.csv")}}, stated="USD")


@pytest.mark.parametrize("sql", ["SELECT 1.37 AS rate, 'USD' AS currency", "SELECT 1.37", "SELECT max(1.37, 1)"])
def test_a_rate_comes_from_a_query(connections, sql):
    pricing = {"exchange_rate": {"sql": sql, "connection": "sqlite://"}}
    assert rules_of(pricing, stated="USD", connections=connections).exchange_rate == Decimal("1.37")


def test_a_query_that_finds_no_rate_fails(connections):
    pricing = {"exchange_rate": {"sql": "SELECT 1.37 WHERE 0", "connection": "sqlite://"}}
    with pytest.raises(CardsyncError, match="no row"):
        rules_of(pricing, stated="USD", connections=connections)


@pytest.mark.parametrize(
    "content",
    [
        "sku,price\nB,1250.50\n",
        "\ufeffMy prices\r\n\r\nName;SKU;Price (CAD)\r\nOpt; B ;1 250,50 $\r\n;;\r\n",
        'sku,price,note\nB,"$1,250.50",signed\nB,1250.5,\n',
    ],
)
def test_an_override_is_the_final_price(save, content):
    pricing = {"exchange_rate": 2, "ending": 0.99, "overrides": {"path": save(content, "prices.csv")}}
    listings = offered(CARDS, rules_of(pricing, stated="USD"), {})
    assert by_sku(listings, "price_cents") == {"A": 299, "B": 1250_50, "C": 1899}
    assert by_sku(listings, "price_rule") == {"A": "default", "B": "override", "C": "default"}


def test_overrides_come_from_a_query(connections):
    overrides = {"sql": "SELECT 'C' AS sku, 7.5 AS price", "connection": "sqlite://"}
    assert prices(CARDS, {"overrides": overrides}, connections=connections) == {"A": 100, "B": 500, "C": 750}


def test_an_overrides_file_with_only_its_header_changes_nothing(save):
    assert prices(PLAIN, {"overrides": {"path": save("sku,price\n", "prices.csv")}}) == {"A": 10, "B": 150, "C": 813}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("sku,price\nA,1\nB,ask\n", "on line 3, the price 'ask' is not a number"),
        ("sku,price\nB,\n", "on line 2, its `price` is blank"),
        ("sku,price\nB,0\n", "the price is zero"),
        ("sku,price\nB,-1\n", "is negative"),
        ("sku,price\n,5\n", "its `sku` is blank"),
        ("sku,price\n6.3E+11,5\n", "format its column as text"),
        ("sku,price\nB,5\nB,6\n", "on line 3, 'B' already costs 5.00 on line 2"),
        ("sku,price\nB,5,50\n", "on line 2"),
        ("sku,price,note\nB,5,50\n", "splits the price"),
        ("sku,price,note\nB,5,50,\n", "on line 2"),
        ("sku;price\nB;1.250\n", "is ambiguous"),
        ("sku,price (USD)\nB,5\n", "write them in CAD"),
        ("sku,price\nB,5 €\n", "write them in CAD"),
        ("sku,price,currency\nB,5,usd\n", "write them in CAD"),
        ("sku,price,override\nB,5,6\n", "could each be"),
        ("B,5\nC,6\n", "no column headed `sku`"),
    ],
)
def test_an_override_that_cannot_be_read_fails_the_run(save, content, cause):
    with pytest.raises(CardsyncError, match=rf"`pricing.overrides`: prices.csv .*{cause}.* No price was sent"):
        rules_of({"overrides": {"path": save(content, "prices.csv")}})


@pytest.mark.parametrize(
    ("content", "sku"),
    [("sku,price\n123,50\n", "00123"), ("sku,price\nmh2-1,50\n", "MH2-1"), ("MH2-1,50\nsku,price\nZ,9\n", "MH2-1")],
)
def test_a_card_that_an_override_only_seems_to_mean_is_not_listed_at_either_price(save, content, sku):
    stock = stock_of(**{sku: {}, "other": {}})
    assert list(prices(stock, {"overrides": {"path": save(content, "prices.csv")}})) == ["other"]


def test_skus_that_differ_only_in_leading_zeros_keep_their_own_overrides(save):
    overrides = {"path": save("sku,price\n123,5\n00123,6\n", "prices.csv")}
    assert prices(stock_of(**{"123": {}, "00123": {}}), {"overrides": overrides}) == {"123": 500, "00123": 600}
