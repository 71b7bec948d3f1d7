"""An answer returns to where it was asked, and so does one that is refused."""

import pytest

from tests.web.trouble import already_open, refunded_unshipped
from tests.web.visit import FROM_THE_PAGE, ROOT, words

FINDINGS = "/inventories/shop/findings"


def test_an_answer_returns_to_the_order_or_to_the_search(visit, shop):
    first, second = already_open(shop, 2)
    order = visit.of(shop).get(f"/accounts/shop/order?id={first}")
    after = visit.submit(order, "Send to the till")
    assert after.reply.url.path == order.reply.url.path
    assert after.said == "The next read of the orders puts 1 order in a till file."

    after = visit.submit(visit.get(f"{FINDINGS}?kind=already_open&q={second}"), "Release")
    assert after.reply.url.params["q"] == second
    assert after.reply.url.params["kind"] == "already_open"


@pytest.mark.services
@pytest.mark.parametrize("typed", ["3", "-1", "", "two"])
def test_a_refused_answer_comes_back_filled_in_and_can_be_corrected(visit, shop, typed):
    asked = visit.of(shop).get(f"/accounts/shop/order?id={refunded_unshipped(shop)}")
    refused = visit.submit(asked, "Return to stock", units=[typed, "1"])
    [form] = refused.soup.select("details[open] form")
    assert [field["value"] for field in form("input", type="number")] == [typed, "1"]
    [wrong] = form.select("[aria-invalid]")
    assert words(wrong.parent).endswith("Type a number from 0 to 2.")
    assert shop.table("decisions") == []

    after = visit.submit(refused, "Return to stock", units=["2", "1"])
    assert after.said.startswith("Returned 3 cards to stock.")
    assert after.reply.url.path == asked.reply.url.path


@pytest.mark.services
def test_an_answer_never_leads_off_the_page(visit, shop):
    [order_id] = already_open(shop, 1)
    reply = visit.of(shop).client.post(
        f"{ROOT}/accounts/shop/findings/already-open",
        params={"back": "/../../elsewhere"},
        data={"order_id": order_id, "answer": "release"},
        headers=FROM_THE_PAGE,
        follow_redirects=False,
    )
    assert reply.headers["Location"].startswith(ROOT + FINDINGS)
