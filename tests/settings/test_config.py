import re
from pathlib import Path

import pytest

from cardsync.errors import CardsyncError
from cardsync.settings.config import load_config

GOOD = """\
accounts:
  shop:
    vendor: snapcaster
    connection: snapcaster_shop  # boutique de Montréal
    inventory: {path: exports/cartes-été.csv}
    pricing: {exchange_rate: 1.37}
"""


@pytest.fixture
def load(tmp_path):
    def loaded(text, encoding="utf-8"):
        (tmp_path / "cardsync.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "cardsync.yaml")

    return loaded


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_paths_start_at_the_file_however_it_was_saved(load, tmp_path, encoding):
    shop = load(GOOD.replace("\n", "\r\n"), encoding).account("shop")
    assert (shop.inventory.path, str(shop.pricing.exchange_rate)) == (f"{tmp_path}/exports/cartes-été.csv", "1.37")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("pricing: {exchange_rte: 1}", "`accounts.bad.pricing.exchange_rte` is not a known key"),
        ("schedule: nightly", "`accounts.bad.schedule` is wrong: it must be a cron line"),
        ("schedule: 0 2 31 2 *", "`accounts.bad.schedule` is wrong: it must be a cron line"),
        ("schedules: {sync_listings: hourly}", "`accounts.bad.schedules.sync_listings.cron` is wrong: it must be"),
        ("schedules: {preview: 0 2 * * *}", "Input should be 'sync_listings', 'reconcile_orders'"),
        ("schedules: {sync_catalog: 0 2 * * *}", "`sync_catalog`, but a snapcaster account has no such DAG"),
        ("timezone: Toronto", "`accounts.bad.timezone` is wrong"),
        ("webhook: {id: 1}", "`webhook` is only for ps accounts"),
        ("api_key: hunter2", "`accounts.bad.api_key` is not a known key"),
    ],
)
def test_one_accounts_mistake_is_named_and_spares_the_others(load, lines, cause):
    config = load(f"{GOOD}  bad:\n    vendor: snapcaster\n    connection: c\n    {lines}\n")
    assert list(config.accounts) == ["shop"]
    with pytest.raises(CardsyncError, match=re.escape(cause)) as error:
        config.account("bad")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "`accounts` is required"),
        (GOOD + "storge: {}", "`storge` is not a known key"),
        (GOOD + "  shop: {}", "`shop` appears twice"),
        (GOOD.replace("    vendor", "\tvendor"), "not valid YAML.*line 3"),
    ],
)
def test_a_broken_file_is_explained(load, text, cause):
    with pytest.raises(CardsyncError, match=cause):
        load(text)


def test_pasted_spaces_and_a_capital_in_the_vendors_name_are_accepted(load):
    pasted = GOOD.replace(" ", "\N{NO-BREAK SPACE}").replace("snapcaster\n", "Snapcaster\n")
    assert load(pasted).accounts == load(GOOD).accounts != {}


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CardsyncError, match=r"none\.yaml can't be read.*CARDSYNC_CONFIG"):
        load_config(tmp_path / "none.yaml")


def test_when_seen_is_an_error_that_names_its_replacements(load):
    with pytest.raises(CardsyncError, match=r"`when_seen`.*`on_import`.*`on_order` or `on_shipping`.*`on_record`"):
        load(GOOD + "    listings: {stock_drops: when_seen}\n").account("shop")


def test_on_record_needs_the_tills_records(load):
    with pytest.raises(CardsyncError, match=r"needs `orders\.records`"):
        load(GOOD + "    listings: {stock_drops: on_record}\n").account("shop")


def marketplace(name, inventory):
    return f"  {name}: {{vendor: snapcaster, connection: {name}, inventory: {inventory}}}\n"


def test_accounts_share_an_inventory_by_its_name_or_by_having_the_same_source(load):
    accounts = {
        "named": "main",
        "in_place": "{path: ./exports/../main.csv, game: mtg}",
        "east": "{sources: [{path: a.csv}, {path: b.csv}]}",
        "west": "{sources: [{path: b.csv}, {path: a.csv}]}",
        "alone": "{path: c.csv}",
    }
    config = load(
        "inventories: {main: {path: main.csv}}\naccounts:\n" + "".join(marketplace(*each) for each in accounts.items())
    )
    assert {each.name: set(each.accounts) for each in config.inventories} == {
        "main": {"named", "in_place"},
        "east": {"east", "west"},
        "alone": {"alone"},
    }
    assert config.account("named").inventory.path == str(config.path.with_name("main.csv"))


def shared(load, inventories="", **accounts):
    lines = "".join(marketplace(*each) for each in accounts.items())
    return load(f"inventories: {{{inventories}}}\naccounts:\n{lines}")


def groups(config):
    return {each.name: list(each.accounts) for each in config.inventories}


def files(*names):
    return f"{{sources: [{', '.join(f'{{path: {name}.csv}}' for name in names)}]}}"


def test_sources_written_in_place_share_an_inventory_with_any_that_they_overlap(load):
    config = shared(
        load, f"main: {files('stock', 'cad')}", a=files("stock", "usd"), b="main", c=files("x"), d=files("y", "x")
    )
    assert groups(config) == {"main": ["a", "b"], "c": ["c", "d"]}
    assert config.errors == {}


@pytest.mark.parametrize(
    "source",
    [
        "{sources: [{path: products.csv}, {path: levels.csv}], locations: [WHERE]}",
        "{sources: [{path: products.csv}, {path: levels.csv, locations: [WHERE]}]}",
        "{sources: [{path: prices.csv, columns: {quantity: null}}, {path: WHERE.csv}]}",
    ],
)
def test_two_stores_that_have_their_own_stock_share_nothing(load, source):
    config = shared(load, a=source.replace("WHERE", "Main"), b=source.replace("WHERE", "Mall"))
    assert groups(config) == {"a": ["a"], "b": ["b"]}


def test_named_inventories_may_overlap(load):
    east, west = files("east", "prices"), files("west", "prices")
    config = shared(load, f"east: {east}, west: {west}", a="east", b="west", c=west)
    assert groups(config) == {"east": ["a"], "west": ["b", "c"]}
    assert config.errors == {}


def test_named_inventories_that_are_equal_are_refused(load):
    config = shared(load, "east: {path: a.csv}, west: {path: ./a.csv}", a="east", b="west", c="{path: c.csv}")
    assert list(config.accounts) == ["c"]
    assert "the inventories east and west read the same stock" in config.errors["a"].message


def test_sources_that_overlap_two_named_inventories_are_refused(load):
    config = shared(load, "east: {path: e.csv}, west: {path: w.csv}", a="east", b="west", c=files("e", "w"))
    assert list(config.errors) == ["c"]
    assert "overlap those of the inventories east and west" in config.errors["c"].message


def test_an_inventory_is_watched_if_any_of_its_accounts_asks(load):
    config = shared(load, a="{path: a.csv}", b="{path: a.csv, watch: true, airflow: {pool: live}}", c="{path: c.csv}")
    assert {each.name: each.watch for each in config.inventories} == {"a": True, "c": False}
    assert config.inventory_of("a").airflow.pool == "live"


@pytest.mark.parametrize(
    ("inventory", "cause"),
    [
        ("mian", r"no inventory is named 'mian' \(`inventories` has main\)"),
        ("main", "`inventories.main.pth` is not a known key"),
    ],
)
def test_a_wrong_inventory_is_named_and_spares_the_other_accounts(load, inventory, cause):
    config = load(f"inventories: {{main: {{pth: a.csv}}}}\n{GOOD}{marketplace('bad', inventory)}")
    assert list(config.accounts) == ["shop"]
    with pytest.raises(CardsyncError, match=cause):
        config.account("bad")


def test_the_settings_that_the_first_release_documented_still_load():
    config = load_config(Path(__file__).with_name("release-0.1.0.yaml"))
    assert config.errors == {}
    assert list(config.accounts) == ["shop", "by_query", "packs", "mats"]


def test_alerts_at_the_top_are_the_default_for_each_key_of_every_account(load):
    own = "    alerts: {stale_hours: 5}\n  typo: {vendr: ps}\n"
    config = load(f"alerts: {{email: a@example.com, stale_hours: 9}}\n{GOOD}{own}")
    assert config.alerts("shop").email == ("a@example.com",)
    assert config.alerts("shop").stale_hours == 5
    assert config.alerts("typo").email == ("a@example.com",)


def bomb(first, next_level):
    levels = [f"a0: &a0 {first}", *(f"a{n + 1}: &a{n + 1} {next_level.replace('X', f'*a{n}')}" for n in range(30))]
    return GOOD + f"    alerts:\n      notifiers:\n        - use: x.Y\n          arguments: {{{', '.join(levels)}}}\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (bomb("[x, x]", "[X, X, X]"), "more than 50,000 values by line 10"),
        (bomb("{x: 1}", "{<<: [X, X, X]}"), "more than 50,000 values"),
        (GOOD + "    alerts: &self {notifiers: [{use: x.Y, arguments: *self}]}", "more than 50,000 values"),
        ("accounts: " + "[" * 500, "nested more than 40 levels"),
        ("#" * 3_000_000, "larger than the limit of 2 MiB"),
        (GOOD + "    orders: {history_from: 2026-13-01}", "not valid YAML: month must be"),
        (GOOD.replace("    pricing", "  pricing"), "`accounts.pricing` is a setting that stands where a name should"),
        (GOOD + "inventories:\n  main: {path: a.csv}\n  watch: true", "`inventories.watch` is a setting"),
    ],
    ids=["aliases", "merges", "cycle", "depth", "size", "date", "outdented in an account", "outdented in an inventory"],
)
def test_a_file_that_would_hang_crash_or_mislead_is_refused(load, text, cause):
    with pytest.raises(CardsyncError, match=cause):
        load(text)


def test_an_alias_may_share_settings_between_accounts(load):
    config = load(GOOD.replace("  shop:", "  shop: &shop") + "  twin: {<<: *shop, connection: twin}")
    assert config.account("twin").pricing == config.account("shop").pricing
