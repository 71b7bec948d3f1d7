"""Which settings are in force after an edit that went wrong, and whose they are."""

from datetime import UTC, datetime, timedelta

import pytest

from cardsync.errors import CardsyncError
from cardsync.settings import last_good
from cardsync.settings.last_good import Copy, may_replace, settings_in_force

GOOD = """\
alerts: {email: on-call@example.com}
inventories:
  main: {path: stock.csv, watch: true}
accounts:
  shop:
    vendor: snapcaster
    connection: shop
    inventory: main
    guard: {percent: 10}
  pool:
    vendor: manapool
    connection: pool
    inventory: main
    schedule: 0 3 * * *
  mats:
    vendor: ps
    connection: mats
"""
EVERYONE = {"shop", "pool", "mats"}
WORKED = Copy(GOOD, datetime(2020, 1, 1, tzinfo=UTC))
MISSPELT = GOOD.replace("connection: pool", "connection: pol")


def airflow_has(connection_id):
    return connection_id in {*EVERYONE, "new_key"}


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setattr(last_good, "_checked_texts", set())

    def saved(text, in_the_ledger=None, has_connection=None):
        (tmp_path / "cardsync.yaml").write_text(text)
        return settings_in_force(tmp_path / "cardsync.yaml", lambda: in_the_ledger, has_connection)

    return saved


@pytest.mark.parametrize(
    ("right", "wrong", "touched", "named"),
    [
        ("guard:", "gaurd:", {"shop"}, "`accounts.shop.gaurd`"),
        ("inventory: main", "inventory: mian", {"shop"}, "no inventory is named 'mian'"),
        ("inventory: main", "inventory:", {"shop"}, "`accounts.shop.inventory` is wrong: it is blank"),
        ("guard: {percent: 10}", "selection: {cap: yes}", {"shop"}, "selection.cap` is wrong: it is not a switch"),
        ("percent: 10", "percent: on", {"shop"}, "guard.percent` is wrong: it is not a switch"),
        ("on-call@", "on-call.", EVERYONE, "`alerts.email` is wrong: an address needs its @"),
        (GOOD, "accounts: {}", EVERYONE, "`accounts` is empty"),
        ("watch:", "wacth:", {"shop", "pool"}, "`inventories.main.wacth`"),
        ("  main:", "  mian:", {"shop", "pool"}, "no inventory is named 'main'"),
        (
            "  mats:\n    vendor: ps\n    connection",
            "    mats:\n      vendor: ps\n      c",
            {"pool", "mats"},
            "pool.mats",
        ),
        ("alerts:", "alert:", EVERYONE, "`alert`"),
        ("    vendor", "\tvendor", EVERYONE, "not valid YAML"),
        (GOOD, "", EVERYONE, "`accounts` is required"),
    ],
)
def test_a_mistake_leaves_the_accounts_that_it_touches_as_they_were(save, right, wrong, touched, named):
    good = save(GOOD)
    config = save(GOOD.replace(right, wrong, 1))
    assert config.accounts == good.accounts
    assert [inventory.name for inventory in config.watched] == ["main"]
    assert set(config.mistakes) == touched
    assert all(named in mistake for mistake in config.mistakes.values())
    assert {name for name in EVERYONE if name in config.inventory_of(name).mistakes} == touched


def test_a_good_edit_beside_the_mistake_takes_effect_and_a_correction_ends_the_mistake(save):
    save(GOOD)
    edited = GOOD.replace("0 3 *", "0 4 *").replace("percent: 10", "percent: 30")
    config = save(edited.replace("guard", "gaurd"))
    assert config.account("pool").schedule == "0 4 * * *"
    assert config.account("shop").guard.percent == 10
    assert save(edited).mistakes == {}
    assert save("[").account("shop").guard.percent == 30


def test_two_accounts_keep_their_one_shelf_when_it_is_moved_for_both_and_one_has_a_typo(save):
    in_place = GOOD.replace("inventory: main", "inventory: {path: old.csv}")
    save(in_place)
    config = save(in_place.replace("old.csv", "new.csv").replace("guard", "gaurd"))
    assert set(config.inventory_of("shop").accounts) == {"shop", "pool"}
    assert {"shop", "pool"} <= set(config.mistakes)


def test_an_account_that_has_never_been_good_touches_no_other_and_its_secret_is_not_kept(save):
    save(GOOD)
    config = save(GOOD + "  new: {vendor: ps, api_key: hunter2}\n")
    assert list(config.errors) == ["new"]
    assert config.mistakes == {}
    assert "hunter2" not in config.usable_yaml


@pytest.mark.parametrize(("hours", "percent"), [(1, 30), (-1, 10)])
def test_the_newer_of_this_machines_copy_and_the_ledgers_is_used(save, hours, percent):
    save(GOOD)
    shared = Copy(GOOD.replace("percent: 10", "percent: 30"), datetime.now(UTC) + timedelta(hours=hours))
    assert save("[", shared).account("shop").guard.percent == percent


def test_with_a_damaged_copy_or_none_the_mistake_is_raised(save):
    with pytest.raises(CardsyncError, match="`alert` is not a known key"):
        save(GOOD.replace("alerts", "alert"), Copy("accounts: [", datetime.now(UTC)))


def test_a_home_that_cannot_be_written_stops_nothing(save, tmp_path):
    (tmp_path / "airflow").write_text("A file is in the way.")
    assert set(save(GOOD).accounts) == EVERYONE


@pytest.mark.parametrize("text", ["", "\ufeff"])
def test_an_empty_file_is_called_empty_and_nothing_else(save, caplog, text):
    with pytest.raises(CardsyncError, match="is empty"):
        save(text)
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("edited", "touched"),
    [
        (MISSPELT, {"pool"}),
        (GOOD.replace("path: stock.csv", "shopify: pol"), {"shop", "pool"}),
        (GOOD.replace("path: stock.csv", "sources: [{sql: q, connection: pol}]"), {"shop", "pool"}),
        (
            GOOD.replace("path: stock.csv", "shopify: pol")
            + "  new: {vendor: manapool, connection: n, inventory: main}",
            EVERYONE,
        ),
        (GOOD.replace("{email", "{smtp_connection: pol, email"), EVERYONE),
        (GOOD + "storage: {path: 's3://b', connection: pol}", EVERYONE),
    ],
)
def test_a_connection_that_airflow_lacks_is_a_mistake_though_parsing_took_it(save, edited, touched):
    good = save(GOOD)
    assert save(edited).mistakes == {}
    config = save(edited, WORKED, airflow_has)
    assert config.accounts == good.accounts
    assert set(config.mistakes) == touched
    assert all("no connection named 'pol'" in mistake for mistake in config.mistakes.values())


LIVE = GOOD.replace("path: stock.csv", "shopify: shop, write_back: true")


@pytest.mark.parametrize("seen_by", ["parsing", "a new worker"])
@pytest.mark.parametrize(
    ("dropped", "turned_off"),
    [
        ("alerts: {email: on-call@example.com}", "alerts: {email: []}"),
        ("watch: true", "watch: false"),
        ("write_back: true,", "write_back: false,"),
    ],
)
def test_a_protection_ends_only_when_the_file_says_so(save, seen_by, dropped, turned_off):
    worked = Copy(LIVE, WORKED.kept_at)
    ledger = () if seen_by == "parsing" else (worked, airflow_has)
    if seen_by == "parsing":
        save(LIVE)
    for _ in range(2):
        config = save(LIVE.replace(dropped, ""), *ledger)
        assert set(config.mistakes) == EVERYONE
        assert f"write `{turned_off.rstrip(',')}`" in config.mistakes["shop"]
        assert config.alerts("shop").email == ("on-call@example.com",)
        assert config.watched[0].writes_back

    config = save(LIVE.replace(dropped, turned_off), *ledger)
    assert config.mistakes == {}
    assert may_replace(worked, config, airflow_has)


def test_a_shop_that_moves_from_shopify_to_an_export_need_not_turn_write_back_off(save):
    save(LIVE)
    assert save(GOOD).mistakes == {}


def test_settings_that_were_good_before_the_watcher_was_added_are_checked_again(save):
    unwatched = GOOD.replace(", watch: true", "")
    save(unwatched, Copy(unwatched, WORKED.kept_at), airflow_has)
    save(GOOD)
    assert save(unwatched, WORKED, airflow_has).watched


def test_a_misspelt_connection_is_never_fallen_back_on(save):
    unchecked = save(MISSPELT)
    assert not may_replace(WORKED, unchecked, airflow_has)
    assert save("[", WORKED, airflow_has).account("pool").connection == "pool"


def test_a_new_connection_that_exists_takes_effect(save):
    config = save(GOOD.replace("connection: pool", "connection: new_key"), WORKED, airflow_has)
    assert config.account("pool").connection == "new_key"
    assert may_replace(WORKED, config, airflow_has)


def test_a_lookup_that_fails_makes_no_mistake_of_a_connection_that_worked(save):
    config = save(GOOD.replace("0 3 *", "0 4 *"), WORKED, lambda _: False)
    assert config.mistakes == {}
    assert config.errors == {}
