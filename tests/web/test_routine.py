"""An inventory's three steps: upload, download and confirm."""

import asyncio
import gzip
from types import SimpleNamespace

import pytest
from upath import UPath

from cardsync.errors import CardsyncError
from cardsync.ledger.files import Files
from tests.support.tcgplayer import Tcgplayer
from tests.web.visit import FROM_THE_PAGE, ROOT, View, visitor, words

pytestmark = pytest.mark.services

INVENTORY = "/inventories/pool"
ROUTINE = f"{INVENTORY}/routine"
MIB = 2**20


@pytest.fixture
def shop(world, visit):
    settings = {"inventory": {"upload": True}, "pricing": {"exchange_rate": 1}}
    shop = world.account("shop", "snapcaster", **settings)
    visit.of(shop, world.second_marketplace("pool", beside=shop, **settings))
    return shop


@pytest.fixture
def tcgplayer(shop):
    return Tcgplayer(shop, {"1": 5, "2": 3})


def upload(visit, content, name="TCGplayer__MyPricing_{now}.csv", **fields):
    visit.world.clock.sleep(2)
    files = {"export": (name.format(now=f"{visit.world.clock.now():%Y%m%d_%I%M%S}"), content)}
    return View(visit.client.post(f"{ROOT}{INVENTORY}/upload", files=files, data=fields, headers=FROM_THE_PAGE))


def next_step(view):
    step = view.soup.select_one("[aria-current=step] h3")
    return step and words(step)


@pytest.fixture
def with_a_file(visit, shop, tcgplayer):
    upload(visit, tcgplayer.content())
    shop.sync()
    shop.clock.sleep(60)
    shop.vendor.sell({"1": 2})
    shop.sync()
    return visit.submit(visit.get(ROUTINE), "Make and download the file")


def test_the_page_always_shows_the_next_of_three_steps(visit, shop, tcgplayer):
    assert next_step(visit.get(ROUTINE)) == "Upload a fresh export"
    assert next_step(upload(visit, tcgplayer.content())) is None
    shop.sync()
    shop.clock.advance(days=1)
    shop.vendor.sell({"1": 2})
    shop.reconcile()
    view = visit.follow(visit.get("/"), "Sales are waiting to go to TCGplayer")
    assert next_step(view) == "Upload a fresh export"
    assert "an export made 24 hours ago" in view.text

    view = upload(visit, tcgplayer.content())
    assert next_step(view) == "Download the file for TCGplayer"
    view = visit.submit(view, "Make and download the file")
    assert next_step(view) == "Import it, and confirm"
    download = view.link("Download")
    tcgplayer.take(visit.client.get(download).content)
    assert tcgplayer.counts == {"1": 3, "2": 3}

    view = visit.submit(view, "I have moved it live")
    assert next_step(view) is None
    assert visit.get(download).status == 404
    upload(visit, tcgplayer.content())
    shop.sync()
    assert shop.listed == {"1": 3, "2": 3}


@pytest.mark.parametrize(("name", "packed"), [("../../x_{now} [1].csv", bytes), ("Stock_{now}.CSV.gz", gzip.compress)])
def test_an_upload_shows_its_totals_and_starts_every_sync(visit, shop, tcgplayer, name, packed):
    view = upload(visit, packed(tcgplayer.content() + b"7,Opt,1,0,ask\r\n"), name)
    assert "2 SKUs and 8 units in stock, worth 16.00" in view.said
    assert "1 row could not be read" in view.said
    assert sorted(dag_id for dag_id, _ in visit.scheduler.runs) == ["pool_sync_listings", "shop_sync_listings"]
    shop.sync()
    assert shop.listed == {"1": 5, "2": 3}


HEADER = ",".join(Tcgplayer.HEADER).encode() + b"\r\n"


@pytest.mark.parametrize(
    ("content", "name", "reason"),
    [
        (HEADER + b"1,Opt,5,0,2.00\r\n2,Bolt,3,-1,2.00\r\n", "a.csv", "line 3 has something in 'Add to Quantity'"),
        (HEADER, "a.csv", "has no row that can be used"),
        (HEADER + b"1,Opt,5,0,2.00\r\n2,Bo", "a.csv", "ends in the middle of a row"),
        (HEADER + b"1,Opt,9,0,2.00\r\n", "export (1).csv", "Upload the file as TCGplayer named it"),
        (HEADER + b"1,Opt,9,0,2.00\r\n", "stock 2026-10-20.csv", "Upload the file as TCGplayer named it"),
        (b"sku,name,quantity,price\r\n1,Opt,9,2.00\r\n", "stock.csv", "Neither the browser nor the name"),
        (b"", "a.csv", "it is empty"),
        (b"<html><b>Log in</b>", "a.csv", "it is an HTML or XML page"),
        (HEADER + b"1,Opt,9,0,2.00\r\n", "MyPricing_20261019_140000.csv", "before the export that was uploaded last"),
        (HEADER + b"1,Opt,9,0,2.00\r\n", "MyPricing_20261001_140000.csv", "more than 48 hours ago"),
    ],
)
def test_a_refused_upload_says_why_and_keeps_the_last_export(visit, shop, tcgplayer, content, name, reason):
    upload(visit, tcgplayer.content())
    visit.scheduler.runs.clear()
    assert reason in upload(visit, content, name).said
    assert visit.scheduler.runs == {}
    shop.sync()
    assert shop.listed == {"1": 5, "2": 3}


@pytest.mark.parametrize(
    ("content", "said"),
    [(HEADER + b"1,Opt,9,0,2\r\n", "as TCGplayer named it"), (b"sku,name,quantity,price\n1,Opt,9,2\n", "Uploaded")],
)
def test_the_browsers_time_dates_any_export_but_tcgplayers(visit, shop, content, said):
    assert said in upload(visit, content, "inventory.csv", saved_at=f"{shop.clock.now().timestamp():.0f}000").said


def test_an_export_that_was_saved_before_a_confirmation_ends_no_hold(visit, shop, tcgplayer, with_a_file):
    stale = tcgplayer.content()
    saved_at = shop.clock.now()
    shop.clock.sleep(600)
    visit.submit(with_a_file, "I have moved it live")
    assert "Uploaded" in upload(visit, stale, saved_at=str(saved_at.timestamp() * 1000).partition(".")[0]).said
    shop.sync()
    assert shop.listed["1"] == 3


def test_an_export_may_be_larger_than_any_other_form(visit, tcgplayer):
    sold_out = b"".join(b"%d,%b,0,0,1\r\n" % (sku, b"Name" * 40) for sku in range(1000, 9000))
    assert "Uploaded" in upload(visit, tcgplayer.content() + sold_out).said


def test_uploads_are_kept_in_an_object_store(visit, world, shop, tcgplayer, s3, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    login = {"key": "test", "secret": "test", "endpoint_url": s3.meta.endpoint_url}
    world.files = Files(UPath("s3://state/cardsync", **login))
    for seller in world.sellers.values():
        seller.connections = SimpleNamespace(path=lambda url, connection: UPath(url, **login))
    assert "No export has been uploaded yet" in visit.get(ROUTINE).text
    upload(visit, tcgplayer.content())
    tcgplayer.counts["1"] = 4
    upload(visit, tcgplayer.content())
    shop.sync()
    assert shop.listed == {"1": 4, "2": 3}
    assert s3.list_objects_v2(Bucket="state", Prefix="cardsync/_uploads/")["KeyCount"] == 1


def test_a_sync_before_the_first_upload_says_what_to_do(shop):
    with pytest.raises(CardsyncError, match="No export has been uploaded yet"):
        shop.sync()


def status_without_a_body(visit, headers):
    """The answer to an upload whose body fails the test if it is asked for."""
    sent = []

    async def receive():
        raise AssertionError("The body was read.")

    async def send(message):
        sent.append(message)

    headers = {"content-type": "multipart/form-data; boundary=x", "sec-fetch-site": "same-origin", **headers}
    scope = {"type": "http", "asgi": {"spec_version": "2.4"}, "method": "POST", "query_string": b"", "root_path": ""}
    scope |= {"path": f"{INVENTORY}/upload", "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
    asyncio.run(visit.app(scope, receive, send))
    return sent[0]["status"]


@pytest.mark.parametrize(
    ("rights", "headers", "status"),
    [
        ({"triggers": lambda dag_id: dag_id != "shop_sync_listings"}, {"content-length": "100"}, 403),
        ({"reads": lambda dag_id: not dag_id.startswith("shop")}, {"content-length": "100"}, 404),
        ({}, {"content-length": str(65 * MIB)}, 413),
    ],
)
def test_an_upload_is_refused_before_its_body_is_read(visit, shop, rights, headers, status):
    visit.visitor = visitor(**rights)
    assert status_without_a_body(visit, headers) == status


@pytest.mark.parametrize(("moved_live", "step", "said"), [("no", "Download", "clear Staged"), ("yes", "", "Confirmed")])
def test_discarding_asks_whether_the_file_was_moved_live(visit, with_a_file, moved_live, step, said):
    assert visit.submit(with_a_file, "Answer").status == 400
    view = visit.submit(with_a_file, "Answer", moved_live=moved_live)
    assert said in view.said
    assert (next_step(view) or "").partition(" ")[0] == step


def test_a_discarded_file_can_be_confirmed_after_all(visit, with_a_file):
    view = visit.submit(with_a_file, "Answer", moved_live="no")
    assert "No sale is waiting to go in a file" in visit.submit(view, "Confirm it after all").text


def test_a_sale_that_is_left_out_for_its_price_makes_an_upload_the_next_step(visit, shop, tcgplayer, with_a_file):
    visit.submit(with_a_file, "Answer", moved_live="no")
    tcgplayer.prices["1"] = ""
    view = visit.submit(upload(visit, tcgplayer.content()), "Finish without a file")
    assert next_step(view) == "Upload a fresh export"
    assert "Some sales could not go to TCGplayer" in view.text


def test_a_decision_takes_the_right_to_edit_every_accounts_reconciliation(visit, with_a_file):
    visit.visitor = visitor(edits=lambda dag_id: dag_id != "shop_reconcile_orders")
    assert "I have moved it live" not in visit.get(ROUTINE).buttons
    assert visit.submit(with_a_file, "I have moved it live").status == 403


def test_a_claimed_till_file_is_no_longer_offered(visit, shop, with_a_file):
    view = visit.get("/accounts/shop/till-files")
    [[file, *_, state, actions]] = view.rows
    name = file.removesuffix(" shop")
    assert "in the file for TCGplayer" in state
    assert actions == ""
    assert visit.get(f"/accounts/shop/till-file.csv?name={name}").status == 409


def test_a_sku_without_a_row_is_named(visit, shop, tcgplayer, with_a_file):
    visit.submit(with_a_file, "Answer", moved_live="no")
    shop.clock.sleep(60)
    [[sku, change, why]] = upload(visit, tcgplayer.content(but=["1"])).rows
    assert (sku, change) == ("1", "-2")
    assert "no row" in why
