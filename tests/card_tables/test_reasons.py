"""`cardsync_listings` has what the marketplace has, and a reason wherever that isn't the stock at its rule's price."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from cardsync.card_tables.keeper import Keeper
from cardsync.errors import CardsyncError, GuardTripped
from cardsync_sandbox import Fault
from tests.card_tables.reading import at_snapcaster, causes, listings, on_sale, reasons, stock
from tests.support.world import cards

pytestmark = pytest.mark.services


def test_a_card_that_is_simply_listed_has_its_rule_and_no_reason(world):
    pricing = {"markup_percent": 10, "rules": [{"when": {"min_price": "5.00"}, "markup_percent": 50}]}
    shop = world.account("shop", "snapcaster", pricing=pricing)
    shop.night({"A": (3, "2.00"), "B": (1, "10.00"), "NONE": 0})
    assert on_sale(shop) == at_snapcaster(shop) == {"A": (3, 220), "B": (1, 1500)}
    assert listings(shop, "price_rule") == {"A": "default", "B": "rule 1: from 5.00"}
    assert reasons(shop) == {}


def test_the_selection_names_the_setting(world):
    selection = {"buffer": 1, "cap": 4, "min_price": "1.00", "exclude_skus": ["NEVER"], "exclude_sets": ["Beta"]}
    shop = world.account("shop", "snapcaster", selection=selection)
    shop.details = {"BETA": {"set": "Beta"}}
    shop.night({"LAST": 1, "MANY": 9, "CHEAP": (2, "0.50"), "NEVER": 2, "BETA": 2})
    assert on_sale(shop) == at_snapcaster(shop) == {"MANY": (4, 200)}
    assert reasons(shop) == {
        "LAST": "`selection.buffer` keeps 1 back.",
        "MANY": "`selection.cap` offers at most 4.",
        "CHEAP": "Its price here would be below `selection.min_price`, 1.00.",
        "NEVER": "Its SKU is in `selection.exclude_skus`.",
        "BETA": "Its set is in `selection.exclude_sets`.",
    }


def test_a_sale_is_a_reason_on_every_account_also_on_one_that_has_not_synced_since(shop, world):
    other = world.second_marketplace("other", beside=shop)
    shop.night({"A": 3, "B": 1})
    assert causes(other) == {"A": "never_synced", "B": "never_synced"}
    other.sync()
    shop.vendor.sell({"A": 1})
    shop.sync()
    assert reasons(shop) == {"A": "1 sold online, and is held until the inventory shows that."}
    assert on_sale(other) == at_snapcaster(other) == {"A": (3, 200), "B": (1, 200)}
    assert reasons(other)["A"].startswith("It should be 2 at 2.00, which the marketplace has not acknowledged yet.")

    other.sync()
    assert on_sale(other) == at_snapcaster(other) == {"A": (2, 200), "B": (1, 200)}
    assert causes(other) == {"A": "held"}


def test_an_unreadable_row_keeps_its_card_and_its_listing(shop, world):
    shop.details = {"A": {"set": "Alpha"}}
    shop.night(cards(30) | {"A": 3})
    shop.night(cards(30) | {"A": ("lots", "2.00"), "NEW": (1, "ask")})
    assert on_sale(shop) == at_snapcaster(shop)
    assert causes(shop) == {"A": "unreadable_row", "NEW": "unreadable_row"}
    assert reasons(shop)["A"].endswith("it keeps its price, and its quantity can only fall.")
    assert stock(world)["A"] is None
    assert stock(world, "set_name")["A"] == "Alpha"


def test_a_steep_cut_waits_at_the_old_price(shop):
    shop.night(cards(30, price="50.00"))
    shop.night(cards(30, price="50.00") | {"C00001": (1, "5.00")})
    assert on_sale(shop) == at_snapcaster(shop)
    assert causes(shop) == {"C00001": "steep_cut"}
    assert listings(shop, "price_rule")["C00001"] is None


def test_a_rejected_listing_has_the_marketplaces_words(shop):
    shop.vendor.reject["B"] = ("unknown_card", "No such card.")
    shop.night({"A": 1, "B": 1, "C": 1})
    assert causes(shop) == {"B": "rejected"}
    assert "No such card." in reasons(shop)["B"]


def test_a_listing_made_by_hand_is_left_alone_and_has_a_card(shop, world):
    shop.vendor.list_by_hand("HAND", name="Black Lotus", quantity=1, priceCents=900)
    shop.night({"A": 1})
    assert on_sale(shop) == at_snapcaster(shop)
    assert causes(shop) == {"HAND": "left_alone"}
    assert stock(world) == {"A": 1, "HAND": 0}
    assert stock(world, "name")["HAND"] == "Black Lotus"


def test_a_closed_account_says_only_that(world):
    shop = world.account("shop", "snapcaster", selection={"buffer": 1})
    shop.night({"A": 3, "B": 1})
    shop.set_closed(True)
    shop.sync()
    assert on_sale(shop) == {}
    assert set(reasons(shop).values()) == {"The account is closed, so all of its listings stay off sale."}


def test_a_trial_is_the_reason_for_the_rest(world):
    shop = world.account("shop", "snapcaster", listings={"trial": 1})
    shop.night({"A": 1, "B": 1})
    assert causes(shop) == {"B": "trial"}


def test_a_reduction_from_a_stopped_export_has_the_guards_reason(shop):
    shop.night(cards(200, quantity=3))
    with pytest.raises(GuardTripped):
        shop.night(cards(20, quantity=3) | {"C00001": (2, "2.00")})
    assert on_sale(shop) == at_snapcaster(shop)
    assert causes(shop) == {"C00001": "stopped"}


def test_a_broken_rule_file_is_the_reason_for_what_it_holds_back(world, tmp_path):
    overrides = tmp_path / "overrides.csv"
    overrides.write_text("sku,price\nZ,1.00\n")
    shop = world.account("shop", "snapcaster", pricing={"overrides": {"path": str(overrides)}})
    shop.night({"A": 1, "B": 1})
    overrides.unlink()
    with pytest.raises(CardsyncError):
        shop.night({"A": 2, "B": 1})
    assert causes(shop) == {"A": "no_rules"}


def test_after_a_failed_push_it_has_what_was_acknowledged(shop):
    shop.night({"A": 3, "B": 1})
    shop.vendor.inject(Fault("status", method="POST", status=500, times=None))
    shop.vendor.inject(Fault("status", method="PUT", status=500, times=None))
    with pytest.raises(CardsyncError):
        shop.night({"A": 4, "B": 1})
    assert on_sale(shop) == at_snapcaster(shop) == {"A": (3, 200), "B": (1, 200)}
    assert causes(shop) == {"A": "not_sent"}

    shop.vendor.faults.clear()
    shop.sync()
    assert on_sale(shop) == at_snapcaster(shop) == {"A": (4, 200), "B": (1, 200)}
    assert causes(shop) == {}


def test_mana_pool_says_which_rows_have_no_product_and_which_share_one(pool):
    pool.details["A2"] = pool.details["A"]
    pool.details["PIKA"] = {"game": "Pokemon"}
    pool.night({"A": (1, "2.00"), "A2": (2, "3.00"), "B": 1, "ODD": 1, "PIKA": 1})
    assert pool.vendor.on_sale() == {"101": 3, "102": 1}
    assert on_sale(pool) == {"A": (1, 300), "A2": (2, 300), "B": (1, 200)}
    assert causes(pool) == {"A": "shared", "A2": "shared", "ODD": "unmatched", "PIKA": "unmatched"}
    assert listings(pool, "listed_as")["A2"] == "A"
    assert "no TCGplayer SKU" in reasons(pool)["ODD"]

    pool.night({"A2": (2, "3.00"), "B": 1})
    assert on_sale(pool) == {"A2": (2, 300), "B": (1, 200)}
    assert causes(pool) == {}


def test_a_card_that_mana_pool_has_not_seen_yet_waits_for_its_sync(pool, world):
    snap = world.second_marketplace("snap", beside=pool)
    snap.details = pool.details
    pool.night({"A": 1})
    snap.night({"A": 1, "B": 1})
    assert reasons(pool) == {"B": "It is new, and the next sync looks for its product at Mana Pool."}


def test_a_sync_does_not_match_a_card_again_that_is_listed_as_offered(pool, world):
    pool.vendor.unknown_skus.add(103)
    pool.night({"A": 1, "B": 2, "C": 1})
    asked = []

    def note(connection, cursor, statement, parameters, *_):
        if "cardsync_products" in statement:
            asked.append(str(parameters))

    sa.event.listen(world.ledger.engine, "before_cursor_execute", note)
    with pool.job() as job:
        Keeper(timedelta(0)).update(job)
    assert any("103" in each for each in asked)
    assert not any("102" in each for each in asked)
