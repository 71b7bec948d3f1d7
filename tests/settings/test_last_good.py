"""Which settings are in force after an edit that went wrong, and whose they are."""

from datetime import UTC, datetime, timedelta

import pytest

from cardsync.errors import CardsyncError
from cardsync.settings.last_good import Copy, settings_in_force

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


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))

    def saved(text, in_the_ledger=None):
        (tmp_path / "cardsync.yaml").write_text(text)
        return settings_in_force(tmp_path / "cardsync.yaml", lambda: in_the_ledger)

    return saved


@pytest.mark.parametrize(
    ("right", "wrong", "touched", "named"),
    [
        ("guard:", "gaurd:", {"shop"}, "`accounts.shop.gaurd`"),
        ("inventory: main", "inventory: mian", {"shop"}, "no inventory is named 'mian'"),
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
