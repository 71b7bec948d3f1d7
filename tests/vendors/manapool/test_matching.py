"""Which product a row is listed as."""

import csv
import os
from pathlib import Path

import pytest

from cardsync.errors import CardsyncError, GuardTripped
from cardsync_sandbox import Fault

pytestmark = pytest.mark.services
CARD = {"game": "Magic", "set": "DFT", "number": "152", "language": "English", "finish": "nonfoil", "condition": "NM"}
TCGPLAYER = """\
TCGplayer Id,Product Line,Set Name,Product Name,Title,Number,Condition,Total Quantity,Add to Quantity,TCG Marketplace Price
"501","Magic","Made-up Set","Paper Tiger","","12","Near Mint","1","0","10.0000"
"502","Magic","Made-up Set","Paper Tiger","","12","Near Mint Foil","1","0","20.0000"
"503","Pokemon Japan","Other Set","Pocket Mouse","","3","Near Mint","1","0","5.0000"
"C-504","Magic","Made-up Set","Paper Tiger","With a photo","12","Damaged","1","0","1.0000"
"""  # noqa: E501


def save(seller, text):
    seller.export_path.write_text(text)
    os.utime(seller.export_path, (seller.clock.now().timestamp(),) * 2)


def reasons(report):
    assert "unmatched_rows" in report.paths
    lines = Path(report.paths["unmatched_rows"]).read_text("utf-8-sig").splitlines()
    return {row["sku"]: row["reason"] for row in csv.DictReader(lines)}


def catalog_reads(pool):
    return sum(request.path == "/prices/variants" for request in pool.vendor.requests)


def test_a_tcgplayer_export_sells_in_two_currencies_and_a_sale_on_either_leaves_the_other(pool, snap):
    snap.settings["pricing"] = {"exchange_rate": "1.40"}
    save(pool, TCGPLAYER)
    report = pool.sync()
    snap.sync()
    assert report.counts["listings"] == 2
    assert "unmatched" not in report.counts
    assert sorted(each["price_cents"] for each in pool.vendor.listings.values()) == [1000, 2000]
    assert snap.vendor.listings["501"]["priceCents"] == 1400
    pool.vendor.sell({"501": 1})
    snap.vendor.sell({"502": 1})
    snap.sync()
    pool.sync()
    assert pool.vendor.on_sale() == {}
    assert snap.listed.keys() == {"503", "C-504"}


def test_a_numeric_sku_is_never_taken_for_a_tcgplayer_sku(pool):
    report = pool.night({"8553809": 1, "A": 1})
    assert pool.vendor.on_sale() == {"101": 1}
    assert "no TCGplayer SKU" in reasons(report)["8553809"]


def test_a_card_that_names_no_game_is_told_the_setting_that_gives_it_one(pool):
    pool.details |= {"B": {**CARD, "game": ""}}
    pool.vendor.add_product("DFT", "152")
    assert "give the inventory `game: mtg`" in reasons(pool.night({"A": 1, "B": 1}))["B"]


def test_other_games_and_custom_ids_are_left_out_without_noise(pool):
    pool.details |= {"B": {"tcgplayer_sku": 102, "game": "Pokemon"}, "C-382399": CARD}
    pool.vendor.add_product("DFT", "152")
    report = pool.night({"A": 1, "B": 1, "C-382399": 1})
    assert pool.vendor.on_sale() == {"101": 1}
    assert "unmatched" not in report.counts


def test_an_id_that_a_spreadsheet_saved_again_is_read_or_named(pool):
    pool.details |= {"A": {"tcgplayer_sku": "101.0"}, "B": {"tcgplayer_sku": "8.55E+06"}}
    report = pool.night({"A": 1, "B": 1})
    assert pool.vendor.on_sale() == {"101": 1}
    assert "no TCGplayer SKU" in reasons(report)["B"]


@pytest.mark.both_databases
def test_a_card_is_matched_on_all_five_traits_and_the_match_is_kept(pool):
    wanted = pool.vendor.add_product("DFT", "152")
    for other in ({"language": "JA"}, {"finish": "FO"}, {"condition": "LP"}):
        pool.vendor.add_product("DFT", "152", **other)
    pool.details["X"] = CARD
    pool.night({"X": 2})
    pool.vendor.out_of_stock.add(wanted)
    pool.night({"X": 3})
    assert pool.vendor.on_sale() == {wanted: 3}
    assert catalog_reads(pool) == 1


@pytest.mark.parametrize(
    "change", [{"number": "152a"}, {"set": "Aetherdrift"}, {"language": ""}, {"finish": ""}, {"game": ""}], ids=str
)
def test_a_near_miss_is_counted_and_not_listed(pool, change):
    pool.vendor.add_product("DFT", "152")
    pool.details["X"] = CARD | change
    report = pool.night({"X": 1, "A": 1})
    assert pool.vendor.on_sale() == {"101": 1}
    assert report.counts["unmatched"] == 1


def test_an_ambiguous_card_is_not_listed_and_its_listings_by_hand_stay(pool):
    first, _ = (pool.vendor.add_product("DFT", "152") for _ in range(2))
    pool.vendor.list_by_hand(first)
    pool.details["X"] = CARD
    report = pool.night({"X": 5, "A": 1})
    assert pool.vendor.on_sale() == {first: 1, "101": 1}
    assert "Several" in reasons(report)["X"]


def test_a_card_is_ambiguous_even_if_nobody_has_its_twin_in_stock(pool):
    _, twin = (pool.vendor.add_product("DFT", "152") for _ in range(2))
    pool.vendor.out_of_stock.add(twin)
    pool.details["X"] = CARD
    report = pool.night({"X": 5, "A": 1})
    assert pool.vendor.on_sale() == {"101": 1}
    assert "Several" in reasons(report)["X"]


def test_a_card_that_is_in_stock_only_in_another_condition_is_matched(pool):
    wanted = pool.vendor.add_product("DFT", "152")
    pool.vendor.add_product("DFT", "152", condition="HP")
    pool.vendor.out_of_stock.add(wanted)
    pool.details["X"] = CARD
    pool.night({"X": 1})
    assert pool.vendor.on_sale() == {wanted: 1}


def many_cards(pool, count):
    for number in range(1, count + 1):
        pool.vendor.add_product("DFT", str(number))
        pool.details[f"X{number}"] = CARD | {"number": number}
    return {f"X{number}": 1 for number in range(1, count + 1)}


def test_cards_are_looked_up_a_hundred_at_a_time_and_none_is_listed_before_its_turn(pool):
    stock = many_cards(pool, 150)
    pool.vendor.inject(Fault("status", path="/products/singles", status=500, skip=1, times=None))
    assert pool.night(stock).counts["unmatched"] == 50
    assert len(pool.vendor.on_sale()) == 100
    pool.vendor.clear_faults()
    pool.vendor.requests.clear()
    pool.night(stock)
    [look_up] = [request for request in pool.vendor.requests if request.path == "/products/singles"]
    assert len(pool.vendor.on_sale()) == 150
    assert "X-ManaPool-Access-Token" not in look_up.headers


def test_a_large_first_push_spends_twelve_look_ups_and_first_on_cards_that_nobody_has(pool):
    stock = many_cards(pool, 1400)
    rare = pool.vendor.add_product("DFT", "999", condition="HP")
    pool.vendor.out_of_stock.add(rare)
    pool.details["RARE"] = CARD | {"number": 999, "condition": "HP"}
    pool.vendor.requests.clear()
    pool.night({**stock, "RARE": 1})
    assert len(pool.vendor.on_sale()) == 1401
    assert [request.path for request in pool.vendor.requests].count("/products/singles") == 12


def test_binderpos_skus_match_but_not_special_printings_or_signed_cards(pool):
    foil = pool.vendor.add_product("FRA", "155", finish="FO", condition="LP")
    save(
        pool,
        "Handle,Title,Type,Option1 Value,Variant SKU,Variant Price,Variant Inventory Qty\n"
        "a,Paper Tiger [Made-up Set],MTG Single,Lightly Played Foil,FRA-155-EN-FO-2,3.00,2\n"
        "b,Paper Tiger [Made-up Set],MTG Single,Lightly Played Foil,FRA-155-PRERELEASE-EN-FO-2,9.00,1\n"
        "c,Paper Tiger (Foil Etched) [Made-up Set],MTG Single,Lightly Played Foil,FRA-0155-EN-FO-2,9.00,1\n"
        "d,Paper Tiger (Signed) [Made-up Set],MTG Single,Lightly Played Foil,FRA-00155-EN-FO-2,9.00,1\n",
    )
    report = pool.sync()
    assert pool.vendor.on_sale() == {foil: 2}
    assert report.counts["unmatched"] == 3


def test_a_missing_card_is_looked_up_again_after_some_days_and_not_each_night(pool):
    pool.details["X"] = CARD
    pool.night({"X": 1, "A": 1})
    product = pool.vendor.add_product("DFT", "152")
    for _ in range(3):
        pool.night({"X": 1, "A": 1})
    assert pool.vendor.on_sale() == {product: 1, "101": 1}
    assert catalog_reads(pool) == 2


def test_a_catalog_of_over_32_mb_with_a_bad_row_is_read_without_the_token(pool):
    product = pool.vendor.add_product("DFT", "152")
    row = {"product_id": product, "set_code": "DFT", "number": "152", "language_id": "EN", "name": "Card X"}
    row["scryfall_id"] = pool.vendor.products[product]["single"]["scryfall_id"]
    rows = [{"number": None, "name": "x" * 33 * 2**20}, row | {"finish_id": "NF", "condition_id": "NM"}]
    pool.vendor.inject(Fault("pass", path="/prices", body={"data": rows}))
    pool.details["X"] = CARD
    pool.night({"X": 1})
    [request] = [each for each in pool.vendor.requests if each.path == "/prices/variants"]
    assert pool.vendor.on_sale() == {product: 1}
    assert "X-ManaPool-Access-Token" not in request.headers


def test_sold_cards_come_off_while_the_catalog_is_down(pool):
    pool.night({"A": 1, "B": 1})
    pool.details["X"] = CARD
    pool.vendor.inject(Fault("status", path="/prices", status=500, times=None))
    report = pool.night({"X": 1, "B": 1})
    assert pool.vendor.on_sale() == {"102": 1}
    assert "catalog could not be read" in reasons(report)["X"]


def test_rows_of_one_product_add_up_at_the_highest_price(pool):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": (1, "2.00"), "A2": (2, "3.00")})
    assert [(each["quantity"], each["price_cents"]) for each in pool.vendor.listings.values()] == [(3, 300)]


def test_a_listing_stays_up_when_the_row_that_it_is_named_after_goes(pool):
    pool.details["A2"] = pool.details["A"]
    pool.night({"A": 1, "A2": 2})
    pool.night({"A2": 2})
    assert [item["quantity"] for write in pool.vendor.writes[1:] for item in write.body] == [2]


@pytest.mark.parametrize("batch_size", [1, 2000])
def test_a_row_with_an_id_and_one_without_turn_out_to_be_one_product(pool, batch_size):
    pool.settings["api"] = {"batch_size": batch_size}
    pool.vendor.add_product("DFT", "152", 101)
    pool.details["X"] = CARD
    pool.night({"A": 1, "X": 2})
    assert 0 < pool.vendor.on_sale()["101"] <= 3
    pool.night({"A": 1, "X": 2})
    assert pool.vendor.on_sale() == {"101": 3}
    pool.night({"A": 1})
    assert pool.vendor.on_sale() == {"101": 1}


def test_adding_the_ids_to_an_export_that_was_matched_changes_no_listing(pool):
    pool.vendor.add_product("DFT", "152", 777)
    pool.details["X"] = CARD
    pool.night({"X": 2})
    pool.details["X"] = CARD | {"tcgplayer_sku": 777}
    pool.night({"X": 2})
    assert len(pool.vendor.writes) == 1


def test_a_row_that_turns_out_to_be_another_card_takes_its_old_listing_down(pool):
    pool.night({"A": 2})
    pool.details["A"] = {"tcgplayer_sku": 999}
    pool.night({"A": 2})
    assert pool.vendor.on_sale() == {"999": 2}
    pool.vendor.sell({"999": 1})
    pool.night({"A": 2}, full_resync=True)
    assert pool.vendor.on_sale() == {"999": 1}


@pytest.mark.both_databases
def test_two_rows_can_swap_their_products(pool):
    pool.night({"A": 1, "B": 2})
    pool.details |= {"A": pool.details["B"], "B": pool.details["A"]}
    pool.night({"A": 1, "B": 2})
    assert pool.vendor.on_sale() == {"101": 2, "102": 1}


def test_an_export_that_the_guard_stops_changes_no_match(pool, snap):
    pool.settings["guard"] = {"percent": 0, "listings": 0}
    pool.night({"A": 1, "B": 1})
    snap.sync()
    snap.vendor.sell({"A": 1})
    pool.details = {"A": {"tcgplayer_sku": 901}, "B": {"tcgplayer_sku": 902}}
    with pytest.raises(GuardTripped):
        pool.night({"A": 1, "B": 1})
    assert pool.vendor.on_sale() == {"102": 1}


def test_a_first_sync_takes_over_the_listings_of_its_rows_and_leaves_the_rest(pool):
    for product in ("101", "102", "555"):
        pool.vendor.list_by_hand(product, quantity=4)
    report = pool.night({"A": 5, "B": 0})
    assert pool.vendor.on_sale() == {"101": 5, "555": 4}
    assert report.counts["unknown"] == 1


def test_a_restored_ledger_removes_a_card_that_came_and_went_since_the_backup(pool, world):
    pool.night({"A": 1})
    backup = world.backup()
    pool.night({"A": 1, "B": 1})
    world.restore(backup)
    pool.night({"A": 1})
    assert pool.vendor.on_sale() == {"101": 1}


def test_prices_of_no_stated_currency_are_not_listed_as_both_usd_and_cad(pool, snap):
    pool.settings["pricing"], snap.settings["pricing"] = {}, {}
    pool.export({"A": (1, "10.00")})
    for seller in pool, snap:
        with pytest.raises(CardsyncError, match="doesn't say which currency"):
            seller.sync()

    pool.settings["pricing"] = {"currency": "CAD", "exchange_rate": "0.7"}
    pool.sync()
    snap.sync()
    assert [listing["price_cents"] for listing in pool.vendor.listings.values()] == [700]
    assert snap.vendor.listings["A"]["priceCents"] == 1000


def test_prices_of_no_stated_currency_are_not_taken_for_usd(pool):
    pool.settings["pricing"] = {}
    with pytest.raises(CardsyncError, match=r"doesn't say which currency .* Set `pricing.currency`"):
        pool.night({"A": (1, "10.00")})
    assert pool.vendor.writes == []


def test_an_export_that_states_its_currency_needs_no_setting(pool):
    pool.settings["pricing"] = {}
    save(pool, TCGPLAYER)
    pool.sync()
    assert pool.vendor.on_sale() == {"501": 1, "502": 1}
