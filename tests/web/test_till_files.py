from pathlib import Path

import pytest

from tests.web.trouble import STOCK, sale, till_file
from tests.web.visit import synced, visitor

pytestmark = pytest.mark.both_databases

FILES = "/inventories/shop/till-files"


def states(view):
    return [(row[0], row[3].split()[0]) for row in view.rows]


def test_waiting_files_come_first_in_the_order_to_import_them(visit, shop):
    synced(shop, STOCK)
    first, second, third, fourth = (till_file(shop, {"A": 1}) for _ in range(4))
    shop.confirm(first, fourth)
    view = visit.follow(visit.of(shop).get("/"), "2 till files waiting to be imported")
    assert states(view) == [(second, "waiting"), (third, "waiting"), (fourth, "imported"), (first, "imported")]


def test_a_file_that_was_moved_is_downloaded_as_it_was_written(visit, shop):
    synced(shop, STOCK)
    sale(shop, {"A": 2, "B": 1})
    [stored] = map(Path, shop.reconcile())
    written = stored.read_bytes()
    stored.unlink()
    reply = visit.follow(visit.of(shop).get(FILES), "Download").reply
    assert reply.content == written
    assert reply.headers["Content-Disposition"] == f'attachment; filename="{stored.name}"'
    assert visit.get("/accounts/shop/till-file.csv?name=other.csv").status == 404


def test_a_marked_files_sales_are_not_subtracted_from_the_next_export(visit, shop):
    synced(shop, STOCK)
    till_file(shop, {"A": 2})
    after = visit.submit(visit.of(shop).get(FILES), "Mark as imported")
    assert after.said.startswith("Marked 1 file as imported.")
    assert after.buttons == []
    synced(shop, {"A": 3, "B": 5})
    assert shop.listed["A"] == 3
    assert visit.get("/").concerns == []


def test_a_second_click_changes_nothing_and_says_so(visit, shop):
    synced(shop, STOCK)
    till_file(shop, {"A": 1})
    view = visit.of(shop).get(FILES)
    first = visit.submit(view, "Mark as imported")
    shop.clock.advance(hours=1)
    second = visit.submit(view, "Mark as imported")
    assert second.said == "Nothing was changed. That file was already marked as imported."
    assert second.rows == first.rows
    assert len(visit.get("/accounts/shop/decisions").rows) == 1


def test_marking_all_leaves_a_file_that_came_after_the_page_was_opened(visit, shop):
    synced(shop, STOCK)
    first, second = till_file(shop, {"A": 1}), till_file(shop, {"A": 1})
    view = visit.of(shop).get(FILES)
    unseen = till_file(shop, {"B": 1})
    shop.confirm(first)
    after = visit.submit(view, "Mark all 2 as imported")
    assert states(after) == [(unseen, "waiting"), (second, "imported"), (first, "imported")]
    assert after.said.startswith("Marked 1 file as imported.")
    assert after.said.endswith("1 other file had been marked already.")


def test_a_file_for_a_till_that_books_by_itself_is_no_work_but_can_be_downloaded_and_marked(visit, world):
    shop = world.account("shop", "snapcaster", listings={"stock_drops": "on_shipping"})
    synced(shop, STOCK)
    name = till_file(shop, {"A": 1})
    view = visit.of(shop).get(FILES)
    assert view.rows[0][3].startswith("Nothing to do")
    assert visit.get("/").concerns == []
    assert "A,-1,sale" in visit.follow(view, "Download").text
    assert states(visit.submit(view, "Mark as imported")) == [(name, "imported")]


def test_marking_takes_the_right_to_edit_the_reconciliation(visit, shop):
    synced(shop, STOCK)
    name = till_file(shop, {"A": 1})
    view = visit.of(shop).get(FILES)
    visit.visitor = visitor(edits=lambda dag_id: dag_id != "shop_reconcile_orders")
    assert visit.submit(view, "Mark as imported").status == 403
    assert visit.get(FILES).buttons == []
    assert states(visit.get(FILES)) == [(name, "waiting")]
