"""Close calls with an export that is old, broken or not the shop's."""

import pytest

from tests.model.close_calls.shops import save

pytestmark = pytest.mark.services


def test_an_older_export_is_moved_back(listings):
    with listings() as story:
        path = story.shop.export_path
        older = path.rename(path.with_suffix(".old"))
        story.sync(story.shop)
        story.sell(story.pool, "a", 1)
        older.replace(path)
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
