import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from cardsync.errors import CardsyncError, GuardTripped
from tests.support.world import cards


@pytest.fixture
def shop(shop):
    shop.night(cards(1000))
    shop.vendor.writes.clear()
    return shop


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: b"", "empty"),
        (lambda whole: whole.splitlines(keepends=True)[0], "is empty"),
        (lambda whole: b"<!DOCTYPE html><html><body>502 Bad Gateway</body></html>", "(?i)html|web page"),
        (lambda whole: whole[: len(whole) * 2 // 5], r"of 1,000 live listings \(60%\) would be removed"),
        (lambda whole: whole[: whole.index(b"Card C00990")], "ends in the middle of a row"),
        (lambda whole: whole.replace(b"2.00", b"1.00"), "would fall in price by 40% or more"),
        (lambda whole: whole.replace(b"2.00", b"n/a", 101), "101 of 1,000 .* could not be read"),
    ],
)
def test_a_broken_export_writes_nothing_and_says_why(shop, clock, damage, cause):
    shop.export_path.write_bytes(damage(shop.export_path.read_bytes()))
    os.utime(shop.export_path, (clock.now().timestamp(),) * 2)
    with pytest.raises(CardsyncError, match=cause):
        shop.sync()
    assert shop.sent == []


def test_a_query_with_no_rows_writes_nothing(shop, tmp_path):
    with closing(sqlite3.connect(tmp_path / "till.db")) as till:
        till.execute("CREATE TABLE stock (sku, price, quantity)")
    shop.settings["inventory"] = {"sql": "SELECT * FROM stock", "connection": "till"}
    shop.connections = SimpleNamespace(engine=lambda _: sa.create_engine(f"sqlite:///{tmp_path}/till.db"))
    with pytest.raises(GuardTripped, match="is empty"):
        shop.sync()
    assert shop.sent == []


def test_a_tenth_may_go_but_no_more(shop):
    with pytest.raises(GuardTripped):
        shop.night(cards(899))
    assert shop.night(cards(900)).counts["removed"] == 100


def test_allow_mass_change_lifts_it_for_one_run_and_twenty_may_always_go(shop):
    shop.night(cards(50), allow_mass_change=True)
    with pytest.raises(GuardTripped):
        shop.night(cards(29))
    shop.night(cards(30))
    assert len(shop.listed) == 30


def test_cards_that_sold_out_on_the_marketplace_do_not_trip_it(shop):
    shop.vendor.sell(dict.fromkeys(cards(200), 1))
    assert shop.night(cards(1000)).counts["held"] == 200


def test_a_stopped_export_is_no_evidence_that_a_sale_was_booked(shop):
    shop.vendor.ship(shop.vendor.sell({"C00999": 1}))
    with pytest.raises(GuardTripped):
        shop.night(cards(400))
    shop.night(cards(1000))
    assert "C00999" not in shop.listed


def test_a_busy_day_of_sales_that_are_shipped_and_booked_goes_through(shop):
    shop.night(cards(200), allow_mass_change=True)
    for sku in cards(25):
        shop.vendor.ship(shop.vendor.sell({sku: 1}))
    shop.reconcile()
    shop.confirm()
    shop.night(cards(200) | cards(25, quantity=0))
    assert len(shop.listed) == 175


def test_sales_on_another_account_explain_removals_too(shop, world):
    pool = world.second_marketplace("pool", beside=shop)
    pool.sync()
    pool.vendor.sell(dict.fromkeys(cards(150), 1))
    pool.reconcile()
    pool.confirm()
    shop.night(cards(1000) | cards(150, quantity=0))
    assert len(shop.listed) == 850


def test_a_mass_release_of_held_sales_goes_through(shop):
    shop.night(cards(1000, quantity=2), allow_mass_change=True)
    shop.vendor.sell(dict.fromkeys(cards(300), 1))
    shop.night(cards(1000, quantity=2))
    shop.reconcile()
    shop.confirm()
    shop.night(cards(1001, quantity=2))
    assert shop.listed["C00000"] == 2


@pytest.fixture
def stock(shop):
    """A tenth of the cards are dear, and the quantities go from 1 to 4."""
    stock = {sku: (1 + n % 4, "300.00" if n % 10 == 0 else "2.00") for n, sku in enumerate(cards(1000))}
    shop.night(stock, allow_mass_change=True)
    return stock


def prices(factor):
    return lambda quantity, price: (quantity, f"{float(price) * factor:.2f}")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (prices(100), "100%. would rise in price"),
        (prices(10), "100%. would rise in price"),
        (prices(0.53), "100%. would fall in price"),
        (
            lambda quantity, price: (quantity, price.replace("300.00", "0.30")),
            "100 listings worth 60000.00 .*93%. would fall in price",
        ),
        (lambda quantity, price: (quantity * 100, price), "100%. would at least double"),
        (lambda quantity, price: (quantity * 2, price), "100%. would at least double"),
        (lambda quantity, price: (1, price), "75%. would lose half their quantity"),
    ],
)
def test_prices_or_quantities_that_all_go_wrong_are_stopped_in_either_direction(shop, stock, change, reason):
    with pytest.raises(GuardTripped, match=reason):
        shop.night({sku: change(*entry) for sku, entry in stock.items()})
    assert shop.sent == []


def test_an_export_that_was_appended_to_itself_is_stopped(shop, stock, clock):
    rows = shop.export_path.read_text()
    shop.export_path.write_text(rows + rows.partition("\n")[2])
    os.utime(shop.export_path, (clock.now().timestamp(),) * 2)
    with pytest.raises(GuardTripped, match="would at least double"):
        shop.sync()


def test_a_sale_of_a_quarter_off_and_thousands_of_new_cards_go_through(shop, stock):
    counts = shop.night(cards(4000) | {sku: prices(0.75)(*entry) for sku, entry in stock.items()}).counts
    assert (counts["changed"], counts["added"]) == (1000, 3000)


def test_small_losses_that_add_up_within_a_day_are_stopped(shop, clock):
    shop.night(cards(910))
    clock.advance(minutes=15)
    shop.export(cards(828))
    with pytest.raises(GuardTripped, match="after 90 others in the last day"):
        shop.sync()
    assert len(shop.listed) == 910


def test_a_busy_counter_does_not_add_up_to_a_stop(shop, clock):
    for sold in (70, 140, 210):
        clock.advance(hours=1)
        shop.export(cards(1000) | cards(sold, quantity=0))
        shop.sync()
    assert len(shop.listed) == 790


def test_a_row_that_says_0_is_believed_in_an_export_that_is_cut_short(shop):
    with pytest.raises(GuardTripped, match="700 of 1,000 live listings"):
        shop.night(cards(300) | cards(1, quantity=0))
    assert shop.sent == [("purge", ["C00000"])]


def test_last_nights_trade_does_not_count_against_tonights(shop, clock):
    shop.night(cards(910))
    clock.advance(hours=-1)
    shop.night(cards(828))
    assert len(shop.listed) == 828


def test_one_steep_price_drop_waits_for_a_person_while_the_rest_go_out(shop):
    shop.night(cards(1000) | {"DEAR": (2, "450.00")})
    for _ in range(2):
        shop.night(cards(1000, price="2.10") | {"DEAR": (1, "4.50")})
        assert shop.vendor.listings["DEAR"]["priceCents"] == 45000
    assert shop.sent == []
    assert shop.listed["DEAR"] == 1
    assert shop.vendor.listings["C00000"]["priceCents"] == 210
    assert shop.findings == {("price_drop", "4.50")}
    shop.person.dismiss_finding("price_drop", "4.50", "DEAR")
    shop.night(cards(1000, price="2.10") | {"DEAR": (1, "4.55")})
    assert shop.vendor.listings["DEAR"]["priceCents"] == 455
    shop.sync()
    assert shop.table("findings")[0].closed_at is not None


def test_when_prices_are_doubted_reductions_still_go_out_at_the_old_price(shop, stock):
    wrong = {sku: prices(100)(*entry) for sku, entry in stock.items()}
    with pytest.raises(GuardTripped, match=r"Only the reductions that it doesn't doubt were sent \(2\)"):
        shop.night(wrong | {"C00001": (0, "200.00"), "C00003": (3, "200.00"), "C00002": (9, "200.00")})
    assert shop.sent == [("purge", ["C00001"]), ("bulk", ["C00003"])]
    assert shop.vendor.listings["C00003"]["priceCents"] == 200


@pytest.mark.parametrize("rows", [0, 400])
def test_when_removals_are_doubted_only_the_cards_that_sold_elsewhere_come_off(shop, stock, world, rows):
    pool = world.second_marketplace("pool", beside=shop)
    pool.sync()
    pool.vendor.sell({"C00900": 1, "C00903": 1})
    with pytest.raises(GuardTripped):
        shop.night(dict(list(stock.items())[:rows]))
    assert shop.listed.get("C00903") == 3
    assert [plan.listings for plan in shop.table("plans", removed=1)] == [999]
    assert shop.sent == [("purge", ["C00900"]), ("bulk", ["C00903"])]


def test_last_weeks_file_copied_back_is_stopped_until_a_person_accepts_it(shop, clock):
    shop.night(cards(1000) | cards(30, price="2.20"))
    with pytest.raises(GuardTripped, match=r"the same, byte for byte, as the export of 2026-10-21.*undo 30 changes"):
        shop.night(cards(1000))
    assert shop.sync(allow_mass_change=True).counts["changed"] == 30
    shop.sync()


def test_a_dry_run_that_the_guard_would_stop_sends_not_even_reductions(shop):
    with pytest.raises(GuardTripped, match="would stop"):
        shop.night(cards(999, price="200.00"), dry_run=True)
    assert shop.sent == []


@pytest.mark.parametrize(
    ("export", "reason"),
    [(cards(60, quantity=1000), "would at least double"), (cards(3, quantity=3), "would be removed")],
    ids=["a thousand of each", "cut to three rows"],
)
def test_an_order_explains_only_its_own_units(world, export, reason):
    shop = world.account("small", "manapool")
    shop.details = {sku: {"tcgplayer_sku": number} for number, sku in enumerate(cards(60), 100)}
    shop.night(cards(60, quantity=3))
    shop.vendor.sell(dict.fromkeys(map(str, range(100, 145)), 1))
    shop.night(cards(60, quantity=3))
    writes = list(shop.vendor.writes)
    with pytest.raises(GuardTripped, match=reason):
        shop.night(export)
    assert shop.vendor.writes == writes


def test_an_import_that_nobody_has_confirmed_yet_stops_nothing(shop):
    shop.night(cards(1000, quantity=2), allow_mass_change=True)
    shop.vendor.sell(dict.fromkeys(cards(300), 1))
    shop.reconcile()
    shop.night(cards(1000, quantity=2) | cards(300, quantity=1))
    assert len(shop.listed) == 700


@pytest.fixture
def pennies(shop):
    """Six dear cards carry most of the value, as in a real TCGplayer store."""
    stock = cards(325, quantity=4, price="0.03") | {f"DEAR{number}": (1, "40.00") for number in range(6)}
    shop.night(stock, allow_mass_change=True)
    return stock


def test_moves_of_pennies_do_not_count(shop, pennies):
    shop.night(cards(3325, quantity=4) | pennies | cards(40, quantity=4, price="0.05"))
    assert shop.vendor.listings["C00000"]["priceCents"] == 5
    assert len(shop.listed) == 3331


@pytest.mark.parametrize("factor", [100, 10, 0.53])
def test_a_wrong_rate_is_stopped_by_the_few_cards_that_carry_the_value(shop, pennies, factor):
    with pytest.raises(GuardTripped, match="in price"):
        shop.night({sku: prices(factor)(*entry) for sku, entry in pennies.items()})
    assert shop.sent == []


def test_two_dear_cards_may_move_sharply(shop, pennies):
    shop.night(pennies | {"DEAR0": (1, "20.00"), "DEAR1": (1, "20.00")})
    assert shop.vendor.listings["DEAR0"]["priceCents"] == 2000


@pytest.fixture
def two_games(shop):
    others = {f"P{number}": 2 for number in range(30)}
    shop.details = {sku: {"game": "pokemon" if sku in others else "mtg"} for sku in [*cards(1001), *others]}
    shop.night(cards(1000) | others)
    return others


def test_only_the_removal_of_a_game_that_the_export_leaves_out_waits(shop, two_games):
    with pytest.raises(GuardTripped, match="no row of the game 'pokemon', so the removal of its 30 listings waits"):
        shop.night(cards(1001) | {"C00000": 0})
    assert shop.sent == [("purge", ["C00000"]), ("bulk", ["C01000"])]
    shop.sync(allow_mass_change=True)
    assert shop.listed.keys().isdisjoint(two_games)


def test_an_export_with_none_of_the_listed_games_adds_nothing(shop, two_games):
    others = {f"Y{number}": 1 for number in range(5)}
    shop.details = {sku: {"game": "yugioh"} for sku in others}
    with pytest.raises(GuardTripped, match="1,030 of 1,030 live listings"):
        shop.night(others)
    assert shop.listed.keys() == {*cards(1000), *two_games}


def test_a_card_of_that_game_still_falls_by_its_sales(shop, world, two_games):
    other = world.second_marketplace("other", beside=shop)
    other.sync()
    other.vendor.sell({"P0": 1})
    with pytest.raises(GuardTripped):
        shop.night(cards(1000))
    assert shop.listed["P0"] == 1


@pytest.mark.parametrize("price", ["2.00", "#REF!"])
def test_a_sale_of_that_game_is_not_called_oversold(shop, two_games, price):
    shop.night(cards(1000) | two_games | {"P0": (2, price)})
    order = shop.vendor.sell({"P0": 1})
    with pytest.raises(GuardTripped):
        shop.night(cards(1000))
    shop.reconcile()
    assert ("oversold", order) not in shop.findings


def test_a_game_whose_rows_are_at_zero_is_removed(shop, two_games):
    shop.night(cards(1000) | dict.fromkeys(two_games, 0))
    assert len(shop.listed) == 1000


def test_a_run_is_not_green_when_the_later_run_that_overtook_it_was_stopped(shop, stock):
    shop.clock.advance(days=1)
    shop.export({sku: prices(100)(*entry) for sku, entry in stock.items()} | {"C00003": (0, "200.00")})
    overtaken = shop.plan()
    shop.clock.sleep(1)
    with pytest.raises(GuardTripped):
        shop.sync()
    with pytest.raises(GuardTripped, match="The guard stopped a later run, which took over"):
        shop.push(overtaken)


def test_a_run_counts_although_a_later_read_of_its_export_was_sent_first(shop, stock):
    shop.clock.advance(days=1)
    shop.export(stock | {"C00003": 0})
    overtaken = shop.plan()
    shop.clock.sleep(1)
    shop.sync()
    shop.vendor.writes.clear()
    assert shop.push(overtaken).sent
    assert shop.vendor.writes == []


def test_a_stopped_export_ends_no_hold(shop, stock):
    shop.vendor.sell({"C00003": 1})
    shop.reconcile()
    shop.confirm()
    with pytest.raises(GuardTripped):
        shop.night({sku: prices(100)(*entry) for sku, entry in stock.items()} | {"C00003": (2, "200.00")})
    assert shop.listed["C00003"] == 1


def test_a_stopped_export_that_has_a_cancelled_card_back_does_not_count_it_twice(shop, stock):
    order = shop.vendor.sell({"C00004": 1})
    shop.reconcile()
    shop.confirm()
    shop.night(stock | {"C00004": (0, "2.00")})
    shop.vendor.cancel(order)
    shop.sync()
    assert shop.listed["C00004"] == 1
    shop.reconcile()
    shop.confirm()

    # The till had the card back, and sold it at the counter.
    with pytest.raises(GuardTripped):
        shop.night({sku: prices(100)(*entry) for sku, entry in stock.items()} | {"C00004": (0, "200.00")})
    assert "C00004" not in shop.listed
