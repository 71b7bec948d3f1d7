"""The command line says what a sync would list."""

import os
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from cardsync.inventory.reader import read_inventory
from cardsync.listings.rehearsal import rehearse
from cardsync.transport.http import Endpoint

pytestmark = pytest.mark.both_databases

STOCK = """sku,name,set,number,quantity,language,game,condition,finish,price
A,Opt,ABC,1,1,en,mtg,NM,nonfoil,2.00
A2,Opt,ABC,1,2,en,mtg,NM,nonfoil,2.00
B,Shock,ABC,2,1,en,mtg,NM,nonfoil,2.00
P,Pikachu,BS,58,1,en,pokemon,NM,nonfoil,2.00
"""


def rehearsal(pool):
    endpoint = Endpoint(pool.url, pool.api_key, login="seller@example.com")
    connections = SimpleNamespace(endpoint=lambda *_: endpoint)
    stock = read_inventory(pool.account.inventory)
    return rehearse(pool.world.config, "pool", stock, connections, lambda: nullcontext(pool.world.ledger))


def test_cards_are_looked_up_and_shared_as_in_a_sync_and_nothing_is_kept(pool):
    pool.vendor.add_product("ABC", "1", name="Opt")
    pool.export_path.write_text(STOCK)
    result = rehearsal(pool)
    assert result.listings[["sku", "quantity"]].values.tolist() == [["A", 3]]
    unknown, other_game = result.notes
    assert unknown.startswith("1 left out: No product with this set code")
    assert other_game == "1 left out: It is not something that Mana Pool lists."
    assert pool.table("products") == []
    assert pool.posts() == []


def test_a_card_that_a_sync_has_matched_is_not_looked_up_again(pool):
    pool.vendor.add_product("ABC", "1", name="Opt")
    pool.export_path.write_text(STOCK.partition("B,Shock")[0])
    os.utime(pool.export_path, (pool.clock.now().timestamp(),) * 2)
    pool.sync()
    pool.vendor.requests.clear()
    assert rehearsal(pool).listings["sku"].tolist() == ["A"]
    assert not pool.vendor.requests
