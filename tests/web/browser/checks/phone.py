"""Nothing is off the screen, on a phone or beside a very long id."""

import pytest

from tests.web.browser.steps import TOO_WIDE, tabs


@pytest.mark.parametrize("name", ["front", "annex"])
def test_every_view_fits_a_phone_and_a_long_id_pushes_nothing_out(page_for, sellers, shelf, name):
    page, home = page_for(name), f"/cardsync/accounts/{name}"
    plan = sellers[name].table("plans")[0]
    views = ["pick-list", "cards?q=alpha", "sku?sku=P1", f"run?workflow=sync_listings&run_id={plan.run_id}"]
    views += {
        "front": [f"order?id={shelf.to_ship}"],
        "annex": [f"order?id={shelf.oversold}", f"command?id={'r' * 100}"],
    }[name]
    packing = [f"/cardsync/inventories/{name}/{view}" for view in ("orders", "slips", "packing")]
    page.goto(home)
    for address in ("/cardsync/", *tabs(page), *packing, *(f"{home}/{view}" for view in views)):
        assert page.goto(address).ok
        for width in (390, 1000):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(TOO_WIDE) == 0, (width, address)
