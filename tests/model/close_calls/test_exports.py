"""Close calls with an export that is old, broken or not the shop's."""

import pytest

from tests.model.close_calls.shops import save
from tests.support.world import write_export

pytestmark = pytest.mark.services
# By default the guard lets 20 risky changes through, which is more cards than this shop has.
GUARD = {"listings": 2}


def test_an_older_export_is_moved_back(listings):
    with listings() as story:
        path = story.shop.export_path
        older = path.rename(path.with_suffix(".old"))
        story.sync(story.shop)
        story.sell(story.pool, "a", 1)
        older.replace(path)
        story.sync(story.shop, export=False)


def test_an_earlier_export_is_saved_again_after_a_days_trade(listings):
    with listings() as story, story.configured(guard=GUARD):
        earlier = story.shop.export_path.read_bytes()
        story.sell_at_the_counter_and_take_trade_ins(a=-1, b=-1, c=-1)
        story.sync(story.shop)
        save(story.shop.export_path, earlier, story.clock)
        story.sync(story.shop, export=False)
        story.check_listings(story.shop)


def test_an_export_doubles_a_few_counts_on_a_day_of_large_trade_ins(listings):
    with listings() as story, story.configured(guard=GUARD):
        story.sell_at_the_counter_and_take_trade_ins(a=3, b=3)
        story.sync(story.shop)
        story.export_wrongly(c={"quantity": 6}, d={"quantity": 6})
        story.sync(story.shop, export=False)
        story.check_listings(story.shop)


def test_two_sources_find_the_same_export(listings):
    with listings() as story:
        sources = [{"path": str(story.world.folder / name)} for name in ("shop.csv", "sh*.csv")]
        with story.configured(inventory={"sources": sources}):
            story.sync(story.shop)
        story.check_listings(story.shop)


def test_another_shops_export_lands_in_the_folder(listings):
    with listings() as story, story.configured(inventory={"path": str(story.world.folder / "*.csv")}):
        write_export(story.world.folder / "mall.csv", {"x": 1, "y": 1}, story.clock.now())
        story.sync(story.shop, export=False)


def test_a_source_that_corrects_the_tills_ids_is_cut(listings):
    with listings() as story:
        ids = story.world.folder / "ids.csv"
        story.pool.vendor.add_product("NEW", "1", 2001, name="Card g")
        story.take_in("g", tcgplayer_sku=2002)
        save(ids, b"sku,name,tcgplayer_sku\na,Card a,1001\nb,Ca", story.clock)
        with story.configured(inventory={"sources": [{"path": str(ids)}, {"path": str(story.shop.export_path)}]}):
            story.sync(story.pool)
        story.shelf.details["g"]["tcgplayer_sku"] = 2001


def test_the_watcher_finds_an_export_that_is_written_up_to_the_middle_of_an_id(listings):
    with listings() as story:
        story.watch(2.5)
        story.export()
        whole = story.shop.export_path.read_bytes()
        save(story.shop.export_path, whole[: whole.index(b"1003") + 3], story.clock)
        story.watch(0.5)
