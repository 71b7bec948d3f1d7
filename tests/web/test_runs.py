import csv
import io

import numpy as np
import pandas as pd
import pytest

from cardsync.ledger.stores.runs import RunStatus
from cardsync.vendors.marketplace import Match
from cardsync.web.parquet import ParquetReader
from cardsync.web.render import download
from cardsync_sandbox import Fault
from tests.support.world import cards
from tests.web.trouble import failed_refund, sale
from tests.web.visit import ended, synced

pytestmark = pytest.mark.both_databases


def downloaded(visit, view, label="Download CSV"):
    reply = visit.client.get(view.link(label))
    assert reply.headers["Content-Disposition"].startswith("attachment")
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


def test_a_dry_runs_plan_has_old_and_new_values(visit, shop):
    synced(shop, {"A": (3, "2.00"), "B": (1, "9.00")})
    run = synced(shop, {"A": (2, "1250.00"), "C": (4, "0.25")}, dry_run=True)
    assert visit.of(shop).get(run).rows == [
        ["B", "Card B", "removed", "9.00", "1 → 0", "not sent"],
        ["A", "Card A", "changed", "2.00 → 1,250.00", "3 → 2", "not sent"],
        ["C", "Card C", "added", "0.25", "4", "not sent"],
    ]


def test_a_stopped_plan_says_why_and_shows_the_rows_at_fault(visit, shop):
    synced(shop, cards(100, price="8.00"))
    view = visit.of(shop).get(synced(shop, cards(100, price="4.81") | cards(30, price="4.80")))
    assert "Nothing was sent. 30 listings worth 240.00 of the 800.00 on sale (30%) would fall" in view.text
    assert [row[3] for row in visit.follow(view, "40% or more").rows] == ["8.00 → 4.80"] * 30


def test_a_plan_is_paged_searched_and_downloaded_as_searched(visit, shop):
    run = synced(shop, cards(120))
    first = visit.of(shop).get(run)
    last = visit.follow(visit.follow(first, "Next"), "Next")
    assert (first.rows[0][0], len(first.rows), last.rows[-1][0], len(last.rows)) == ("C00000", 50, "C00119", 20)
    assert visit.get(f"{first.reply.url}&page=99").rows == last.rows
    found = visit.get(f"{first.reply.url}&q=card+c0011")
    assert [row[0] for row in found.rows] == [f"C0011{digit}" for digit in range(10)]
    assert [row["sku"] for row in downloaded(visit, found)] == [row[0] for row in found.rows]
    assert "Nothing matches" in visit.get(f"{first.reply.url}&q=.*").text


def test_a_push_that_stopped_shows_how_far_it_came(visit, world):
    shop = world.account("shop", "snapcaster", api={"batch_size": 2})
    shop.vendor.inject(Fault("status", path="/listings/bulk", status=401, skip=1, times=None))
    view = visit.of(shop).get(synced(shop, cards(4)))
    assert [row[-1] for row in view.rows] == ["applied", "applied", "unconfirmed", "unconfirmed"]
    assert "pushing" not in view.text
    assert [row[0] for row in visit.follow(view, "Not sent").rows] == ["C00002", "C00003"]
    assert "X-Correlation-ID" not in visit.get("/").text
    unsent = visit.follow(visit.get("/"), "2 changes to the listings not sent")
    assert [row["sku"] for row in downloaded(visit, unsent)] == ["C00002", "C00003"]

    # Its task is cleared, so the push goes on.
    visit.scheduler.put("shop_sync_listings", shop.table("plans")[0].run_id, "running")
    assert "pushing" in visit.get(str(view.reply.url)).text
    assert "The listings are being updated" in visit.get("/").concerns


def test_a_write_that_the_marketplace_did_not_apply_needs_a_look(visit, shop):
    synced(shop, {"A": 1, "B": 1})
    shop.vendor.list_by_hand("B", asOf="2030-01-01T00:00:00Z")
    synced(shop, {"A": 2, "B": 2})
    view = visit.follow(visit.of(shop).get("/"), "1 write not applied")
    assert [(row[0], row[-1].split()[0]) for row in view.rows] == [("B", "stale")]
    assert [(row["sku"], row["outcome"]) for row in downloaded(visit, view)] == [("B", "stale")]
    assert f"Correlation id {shop.table('unapplied')[0].correlation_id}" in view.rows[0][-1]


def test_a_stopped_run_that_took_a_sold_card_off_does_not_say_that_nothing_was_sent(visit, shop):
    synced(shop, cards(100, quantity=3))
    sale(shop, {"C00000": 1})
    view = visit.of(shop).get(synced(shop, cards(10, quantity=3)))
    assert "The guard stopped this plan. 90 of 100" in view.text
    assert "Nothing was sent" not in view.text
    assert "It sent only 1 quantity cut." in visit.get("/").text
    second = visit.follow(view, "a plan of 1 reduction")
    assert second.rows == [["C00000", "Card C00000", "changed", "2.00", "3 → 2", "applied"]]


def test_a_plan_shows_its_exchange_rate_price_rules_and_notes(visit, world):
    rules = [{"when": {"min_price": 2}, "markup_percent": 50}, {"when": {"game": "lorcana"}, "markup_percent": 5}]
    shop = world.account("shop", "snapcaster", pricing={"currency": "USD", "exchange_rate": 1.5, "rules": rules})
    view = visit.of(shop).get(synced(shop, {"A": 1, "B": (1, "1.00")}))
    assert "Exchange rate 1.5" in view.text
    assert view.rows[0][3].startswith("4.50 rule 1")
    assert view.rows[1][3] == "1.50"
    assert downloaded(visit, view)[1]["price_rule"] == "default"
    assert "lorcana" in view.soup.select_one(".note li").text
    assert "1 at 4.50 CAD Priced by: rule 1" in visit.get("/accounts/shop/sku?sku=A").text


def test_a_superseded_plan_says_why(visit, shop):
    shop.export({"A": 1})
    overtaken = shop.plan()
    synced(shop, {"A": 2})
    shop.push(overtaken)
    view = visit.of(shop).get(f"/run?dag_id=shop_sync_listings&run_id={overtaken.run_id}")
    assert "This plan was superseded. A newer snapshot was sent first." in view.text


def test_a_plan_says_why_the_answers_failed_it(visit, shop):
    synced(shop, {"A": 3, "B": 1, "C": 1})
    shop.vendor.list_by_hand("A", asOf="2030-01-01T00:00:00Z")
    run = synced(shop, {"A": 2, "B": 1, "C": 1})
    ended(shop, "sync_listings", run.rpartition("=")[2], RunStatus.FAILED, "The worker was lost.")
    assert "did not apply all of this plan. 1 reductions were not applied" in visit.of(shop).get(run).text


def test_rows_that_the_marketplace_cannot_list_are_counted_and_downloaded(visit, shop, monkeypatch):
    def knowing_only_the_first(self, offered, only):
        return Match(offered[:1], offered[1:].assign(reason="No such product"))

    with shop.job() as job:
        monkeypatch.setattr(type(job.marketplace), "match", knowing_only_the_first)
    view = visit.of(shop).get(synced(shop, {"A": 1, "B": 1}))
    assert "Unmatched rows 1" in view.text
    assert [(row["sku"], row["reason"]) for row in downloaded(visit, view, "as of that day")] == [
        ("B", "No such product")
    ]


def test_text_from_the_inventory_stays_text_on_the_page_and_in_a_spreadsheet(visit, shop):
    sku = '<script>alert("&x=1")</script>'
    view = visit.of(shop).get(synced(shop, {sku: 1, "=1+1": 1}))
    assert {row[0] for row in view.rows} == {sku, "=1+1"}
    history = visit.follow(view, sku)
    assert history.rows[0][1] == "added"
    assert [each.soup.body("script") for each in (view, history)] == [[], []]
    assert {row["sku"] for row in downloaded(visit, view)} == {sku, "'=1+1"}


def test_rejected_rows_are_listed_with_their_lines_and_reasons(visit, shop):
    run = synced(shop, {"A": 1, "B": (1, "soon"), "C": ("many", "2.00")})
    view = visit.follow(visit.of(shop).get("/"), "could not be read")
    assert [row[:4] for row in view.rows] == [["3", "B", "Card B", "soon"], ["4", "C", "Card C", "many"]]
    assert "Unreadable rows 2" in visit.get(run).text
    assert [row[1] for row in visit.get(f"{view.reply.url}&q=card+b").rows] == ["B"]
    found = visit.get(f"{view.reply.url}&q=MANY")
    assert [(row["line"], row["sku"]) for row in downloaded(visit, found)] == [("4", "C")]


def test_a_plan_whose_file_is_damaged_still_shows_what_the_ledger_knows(visit, world, shop):
    run = synced(shop, cards(3))
    world.files.write(shop.table("plans")[0].path, b"not Parquet")
    view = visit.of(shop).get(run)
    assert "Answered 3 of 3" in view.text
    assert "is damaged" in view.text
    assert "1 plan could not be read" in visit.get("/accounts/shop/sku?sku=C00000").text


def test_a_run_shows_only_its_own_dags_work_though_scheduled_runs_share_an_id(visit, shop):
    synced(shop, cards(3))
    run_id = shop.table("plans")[0].run_id
    ended(shop, "reconcile_orders", run_id, RunStatus.GOOD, "0 findings are open.")
    view = visit.of(shop).get(f"/run?dag_id=shop_reconcile_orders&run_id={run_id}")
    assert "0 findings are open." in view.text
    assert view.rows == []
    assert "Nothing to show" in visit.get(f"/run?dag_id=payroll&run_id={run_id}").text


def test_a_run_of_commands_lists_them(visit, shop):
    failed_refund(shop)
    view = visit.of(shop).get(f"/run?dag_id=shop_send_commands&run_id={shop.command('rma-1').run_id}")
    assert [row[:2] for row in view.rows] == [["rma-1", "failed"]]


def test_rows_are_found_across_the_batches_of_a_large_file_and_downloaded_under_one_header(visit, world):
    world.files.write_frame("large.parquet", pd.DataFrame({"sku": [f"S{number}" for number in range(200_000)]}))
    sheet = ParquetReader(world.files, "large.parquet")
    places = np.array([0, 65_535, 65_536, 199_999])
    visit.app.get("/large")(lambda: download("large.csv", sheet.at(places)))
    lines = visit.get("/large").reply.content.decode("utf-8-sig").splitlines()
    assert lines == ["sku,place", *(f"S{place},{place}" for place in places)]
    assert np.flatnonzero(sheet.containing("s131072", ["sku"])).tolist() == [131_072]


def test_an_address_that_is_not_understood_says_which_part(visit, shop):
    view = visit.of(shop).get("/accounts/shop/runs?page=last")
    assert (view.status, "not understood: page" in view.text) == (400, True)
