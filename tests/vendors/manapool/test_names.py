"""A row is never listed as another card."""

import csv
import os
from pathlib import Path

import pandas as pd
import pytest

from cardsync.ledger import tables
from cardsync.vendors.manapool.cards import keys_of, names_of, why_another_card
from cardsync_sandbox import Fault

HEADER = "sku,name,set,number,quantity,tcgplayer_sku,language,game,condition,finish,price\n"


def row(sku, name, number, quantity=1, tcgplayer_sku="", language="en"):
    return f"{sku},{name},ABC,{number},{quantity},{tcgplayer_sku},{language},mtg,NM,nonfoil,2.00\n"


def night(pool, *rows, header=HEADER, days=1):
    """Sync these rows, and return why each that isn't matched is not."""
    pool.clock.advance(days=days)
    pool.export_path.write_text(header + "".join(rows))
    os.utime(pool.export_path, (pool.clock.now().timestamp(),) * 2)
    path = pool.sync().paths.get("unmatched_rows")
    lines = Path(path).read_text("utf-8-sig").splitlines() if path else []
    return {each["sku"]: each["reason"] for each in csv.DictReader(lines)}


def on_sale(pool):
    listings = pool.vendor.listings.values()
    return {each["product"]["single"]["name"]: each["quantity"] for each in listings if each["quantity"]}


def catalog_reads(pool):
    return sum(request.path == "/prices/variants" for request in pool.vendor.requests)


def forget_names(world):
    """As a ledger is after an upgrade from a release that kept no names."""
    with world.ledger.write("(test)") as db:
        db.execute(tables.products.update().values(name=None, looked_up_at=None))
        db.execute(tables.matches.update().values(name=None))


@pytest.fixture
def archangel(pool):
    return pool.vendor.add_product("ABC", "8", 808, name="Costly Archangel")


def test_a_token_with_another_cards_number_is_unmatched_with_both_names(pool, archangel):
    reasons = night(pool, row("tok", "Goblin Token", 8, 12))
    assert on_sale(pool) == {}
    assert "'Goblin Token'" in reasons["tok"]
    assert "'Costly Archangel'" in reasons["tok"]


def test_it_neither_takes_over_that_cards_listing_by_hand_nor_is_held_for_its_sale(pool, snap, archangel):
    pool.vendor.list_by_hand(archangel, 2)
    night(pool, row("tok", "Goblin Token", 8, 12))
    pool.vendor.sell({archangel: 1})
    pool.reconcile()
    snap.sync()
    assert on_sale(pool) == {"Costly Archangel": 1}
    assert snap.listed == {"tok": 12}


def test_beside_the_real_card_it_adds_no_copies_and_takes_none_of_its_sales(pool, snap, archangel):
    night(pool, row("a-token", "Goblin Token", 8, 12), row("real", "Costly Archangel", 8, 2))
    assert on_sale(pool) == {"Costly Archangel": 2}
    pool.vendor.sell({archangel: 2})
    pool.reconcile()
    snap.sync()
    assert snap.listed == {"a-token": 12}


def test_a_corrected_name_is_listed_at_the_next_sync(pool, archangel):
    night(pool, row("a", "Costly Archangle", 8))
    night(pool, row("a", "Costly Archangle", 8))
    assert catalog_reads(pool) == 1
    night(pool, row("a", "Costly Archangel", 8))
    assert on_sale(pool) == {"Costly Archangel": 1}


def test_a_matched_row_that_becomes_another_card_comes_off(pool, archangel):
    night(pool, row("a", "Costly Archangel", 8))
    night(pool, row("a", "Goblin Token", 8, 12))
    assert on_sale(pool) == {}


def test_a_match_that_was_stored_without_a_name_is_checked_once(pool, world, archangel):
    pool.vendor.add_product("ABC", "9", name="Quiet Owl")
    night(pool, row("tok", "Costly Archangel", 8, 12), row("owl", "Quiet Owl", 9))
    forget_names(world)
    for _ in range(3):
        night(pool, row("tok", "Goblin Token", 8, 12), row("owl", "Quiet Owl", 9))
        assert on_sale(pool) == {"Quiet Owl": 1}
    assert catalog_reads(pool) == 2


def test_such_a_match_stays_listed_while_the_catalog_is_down(pool, world, archangel):
    night(pool, row("a", "Costly Archangel", 8))
    forget_names(world)
    pool.vendor.inject(Fault("status", path="/prices", status=500, times=None))
    night(pool, row("a", "Costly Archangel", 8))
    assert on_sale(pool) == {"Costly Archangel": 1}


@pytest.mark.parametrize("rows", [["a", "b"], ["b"]], ids=["both", "only the second"])
def test_when_the_catalog_swaps_two_numbers_each_row_is_listed_as_its_own_card(pool, rows):
    alpha = pool.vendor.add_product("ABC", "1", name="Alpha")
    beta = pool.vendor.add_product("ABC", "2", name="Beta")
    night(pool, row("a", "Alpha", 1))
    pool.vendor.products[alpha]["single"]["number"] = "2"
    pool.vendor.products[beta]["single"]["number"] = "1"
    after = {"a": row("a", "Alpha", 2), "b": row("b", "Beta", 1, 4)}
    night(pool, *map(after.get, rows), days=10)
    assert on_sale(pool) == ({"Alpha": 1, "Beta": 4} if "a" in rows else {"Beta": 4})


def test_a_listing_by_id_comes_off_only_if_the_names_share_no_word(pool, archangel):
    pool.vendor.add_product("ABC", "9", 809, name="Primeval Titan")
    rows = row("a", "Quiet Owl", "", 1, 808), row("b", "Astral Titan - Primeval Titan (Showcase)", "", 1, 809)
    night(pool, *rows)
    assert on_sale(pool) == {"Primeval Titan": 1}
    with pool.job() as job:
        assert job.marketplace.catalog.misnamed(["a", "b"]) == {"a"}
    reasons = night(pool, *rows)
    assert on_sale(pool) == {"Primeval Titan": 1}
    assert "'Quiet Owl', but at Mana Pool the TCGplayer SKU 808 is 'Costly Archangel'" in reasons["a"]


def test_it_comes_off_in_the_same_run_although_the_reply_that_named_it_was_lost(pool, archangel):
    pool.vendor.inject(Fault("drop_after", path="/tcgsku"))
    night(pool, row("a", "Quiet Owl", "", 1, 808))
    assert on_sale(pool) == {}


def test_a_set_code_beside_the_sets_name_is_matched(pool, archangel):
    header = "Name,Set code,Set name,Collector number,Foil,Quantity,Price,Condition,Language,Game\n"
    night(pool, "Costly Archangel,abc,Misty Harbour,008/264,normal,2,3.00,near_mint,en,Magic\n", header=header)
    assert on_sale(pool) == {"Costly Archangel": 2}


def test_a_title_with_a_code_and_a_number_is_matched(pool, archangel):
    header = "Handle,Title,Type,Option1 Value,Option2 Value,Variant Inventory Qty,Variant Price\n"
    night(pool, "a,Costly Archangel - Misty Harbour (Mythic) [ABC-8],MTG Single,NM,English,2,3.00\n", header=header)
    assert on_sale(pool) == {"Costly Archangel": 2}


def test_the_look_up_asks_for_the_languages_of_the_cards(pool, archangel):
    japanese = pool.vendor.add_product("ABC", "8", language="JA", name="Costly Archangel")
    pool.vendor.out_of_stock.add(japanese)
    night(pool, row("a", "Costly Archangel", 8, language="ja"))
    assert pool.vendor.on_sale() == {japanese: 1}


def test_the_catalogs_download_is_tried_three_times(pool, archangel):
    pool.vendor.inject(Fault("status", path="/prices", status=502, times=2))
    night(pool, row("a", "Costly Archangel", 8))
    assert on_sale(pool) == {"Costly Archangel": 1}


@pytest.mark.parametrize(
    ("set_code", "ours", "theirs", "agree"),
    [
        ("ABC", "lim-dul\u2019s vault", "Lim-Dûl's Vault", True),
        ("ABC", "Æther Vial", "Aether Vial", True),
        ("ABC", "Day Moth", "Day Moth // Night Moth", True),
        ("ABC", "Day Moth / Night Moth", "Day Moth // Night Moth", True),
        ("ABC", "Day Moth // Night Moth", "Day Moth", False),
        ("ABC", "Quiet Owl / Signed", "Quiet Owl", False),
        ("ABC", "Quiet Owl // Quiet Owl", "Quiet Owl", False),
        ("ABC", "Minsc and Boo", "Minsc & Boo", True),
        ("ABC", "Minsc &amp; Boo", "Minsc & Boo", True),
        ("ABC", "Borrowing 100000 Arrows", "Borrowing 100,000 Arrows", True),
        ("ABC", "Hazmat Suit (Used) (Foil)", "Hazmat Suit (Used)", True),
        ("ABC", "Quiet Owl (Showcase) [Foil] - Rare", "Quiet Owl", True),
        ("ABC", "Quiet Owl Foil #8", "Quiet Owl", True),
        ("ABC", "Foil", "Foil", True),
        ("TABC", "Clue Token", "Clue", True),
        ("TABC", "Clue // Goblin Token", "Clue", False),
        ("ABC", "Quiet Owl Token", "Quiet Owl", False),
        ("ABC", "Quiet Owl", "Quiet Owlbear", False),
        ("ABC", "Owl", "Quiet Owl", False),
        ("ABC", "Quiet Owl Prerelease", "Quiet Owl", False),
        ("ABC", "Day Moth // Loud Crow", "Day Moth // Night Moth", False),
        ("ABC", "", "Quiet Owl", False),
    ],
)
def test_a_match_by_traits_allows_for_spelling_faces_and_notes_only(set_code, ours, theirs, agree):
    assert (why_another_card(f"{set_code}-8-EN-NF-NM", ours, theirs) == "") == agree


def test_a_small_word_is_not_a_shared_one():
    assert why_another_card("808", "Wrath of God", "Birds of Paradise")


@pytest.mark.parametrize(
    ("name", "language", "tcgplayer_sku", "is_checked"),
    [
        ("Blitzschlag", "de", "808", False),
        ("稲妻", "ja", "808", False),
        ("稲妻", None, "808", False),
        ("Quiet Owl", "ja", "808", True),
        ("Quiet Owl", "en", "808", True),
        ("Blitzschlag", "de", None, True),
    ],
)
def test_an_id_is_trusted_where_the_name_may_be_a_translation(name, language, tcgplayer_sku, is_checked):
    [ours] = names_of(pd.DataFrame([{"name": name, "language": language, "tcgplayer_sku": tcgplayer_sku}]))
    assert bool(why_another_card("808", ours, "Lightning Bolt")) == is_checked


def keyed(name, **cells):
    card = {"sku": "a", "game": "mtg", "name": name, "set": "Misty Harbour", "set_code": "ABC", "number": "18"}
    [found] = keys_of(pd.DataFrame([card | {"condition": "nm", "finish": "nonfoil", "language": "en"} | cells]))
    return found


@pytest.mark.parametrize(
    "note",
    [
        *("(Promo Pack)", "(Prerelease)", "[Pre-Release Promo]", "- Promo", "(The List)", "(Serial Numbered)"),
        *("(Showcase) (Date Stamped)", "(JP Alternate Art)", "- Art Card", "(Oversized)", "(Never Heard Of It)"),
        *("(Foil)", "Foil", "(Foil Etched)", "(Japanese)", "(19)", "(Damaged)", "(Showcase, Stamped)", "\u2605"),
    ],
)
def test_a_note_that_may_mark_another_printing_is_never_ignored(note):
    found = keyed(f"Quiet Owl {note}")
    assert found.key == ""
    assert "may mark another printing" in found.problem


@pytest.mark.parametrize(
    "set_name",
    [
        *("Misty Harbour Prerelease Promos", "Misty Harbour Tokens", "Misty Harbour Art Series", "Oversize Cards"),
        *("Buy-a-Box", "FNM", "Mystery Booster", "Miscut", "Japanese", "JPN", "Damaged", "Foil Harbour", "PABC"),
    ],
)
def test_nor_is_a_sets_name_that_the_other_traits_do_not_bear_out(set_name):
    assert keyed("Quiet Owl", set=set_name).problem.startswith(f"{set_name!r} may mark another printing")


@pytest.mark.parametrize(
    "cells", [{"name": "Quiet Owl (artist proof)"}, {"name": "Quiet Owl [Proxy]"}, {"name": "Owl", "set": "Signed"}]
)
def test_not_even_an_id_lists_a_copy_that_is_not_as_it_was_printed(cells):
    assert "can't say that the card is" in keyed(**cells, tcgplayer_sku="808").problem


def test_brackets_that_belong_to_a_cards_name_are_no_note():
    assert keyed("B.F.M. (Big Furry Monster)").key


def test_a_sku_of_the_list_is_no_special_printing():
    found = keyed("Quiet Owl", sku="PLST-ABC-18-EN-NF-1", set="The List", number="ABC-18")
    assert found.key == "PLST-ABC-18-EN-NF-NM"


@pytest.mark.parametrize(
    ("note", "cells"),
    [
        *((note, {}) for note in ("(Showcase)", "(Borderless) (0018)", "- Retro Frame", "(ABC-018)", "(18/264)")),
        *((note, {}) for note in ("[Misty Harbour]", "(Common)", "- Near Mint", "(English, Non-Foil)", "#18")),
        ("(Foil Etched)", {"finish": "etched"}),
        ("(Extended Art Foil)", {"finish": "foil"}),
        ("- Lightly Played Foil", {"finish": "foil", "condition": "lp"}),
        ("(Promo Pack)", {"set_code": "PABC", "number": "18p"}),
        ("(Prerelease)", {"set_code": "PABC", "number": "18s"}),
        ("(The List)", {"set_code": "PLST", "number": "ABC-18"}),
        ("(Promo Pack)", {"tcgplayer_sku": "808"}),
        ("", {"set": "Misty Harbour Tokens", "set_code": "TABC"}),
        ("", {"set": "Judge Gift Cards 2014", "set_code": "J14"}),
        ("", {"set": "POR", "set_code": "POR"}),
        ("", {"set": "JPN", "language": "ja"}),
    ],
)
def test_a_note_that_the_traits_or_an_id_bear_out_does_no_harm(note, cells):
    assert keyed(f"Quiet Owl {note}", **cells).key
