"""Buying from a catalog."""

import json

import pytest

from cardsync.maintenance.catalog import sync_catalog

pytestmark = pytest.mark.both_databases


def form_for(visit, seller, item_id):
    with seller.job() as job:
        sync_catalog(job)
    catalog = visit.of(seller).get(f"/accounts/{seller.name}/catalog?q={item_id}")
    return visit.get(catalog.soup.find("a", string=item_id)["href"])


@pytest.mark.parametrize(("item_id", "risk_level"), [("pokemon/bronze", None), ("pokemon/bronze/standard", "standard")])
def test_a_packs_id_leads_to_a_form_that_buys_it_once(visit, packs, item_id, risk_level):
    asking = visit.submit(form_for(visit, packs, item_id), "Review", quantity="2")
    assert packs.states == {}
    visit.submit(asking, "Buy")
    visit.submit(asking, "Buy")
    packs.send()
    [purchase] = packs.posts()
    assert purchase.body["pack_type"] == "bronze"
    assert purchase.body["category"] == "pokemon"
    assert purchase.body["quantity"] == 2
    assert purchase.body.get("risk_level") == risk_level
    assert list(packs.states.values()) == ["succeeded"]
    assert len(visit.scheduler.runs) == 1


def test_too_many_packs_are_refused_at_the_field(visit, packs):
    refused = visit.submit(form_for(visit, packs, "pokemon/bronze"), "Review", quantity="11")
    assert refused.field("quantity") == ("11", "It can be at most 10.")


def test_a_row_whose_category_is_not_its_catalog_ids_buys_nothing(packs):
    packs.send({"id": "p-1", "action": "buy_packs", "pack_type": "pokemon/bronze", "category": "sports"})
    assert packs.states == {"p-1": "failed"}
    assert packs.posts() == []


def test_a_products_form_has_its_order_and_keeps_what_is_not_json(visit, mats):
    form = form_for(visit, mats, "MAT-01")
    body = form.field("body").value
    refused = visit.submit(form, "Review", body=body[:-1])
    assert refused.field("body") == (body[:-1], "It must be JSON, with double quotes around names and texts.")
    visit.submit(visit.submit(refused, "Review", body=body), "Buy")
    mats.send()
    assert json.loads(body)["items"] == [{"sku": "MAT-01", "quantity": 1}]
    assert [item["sku"] for order in mats.vendor.orders.values() for item in order["items"]] == ["MAT-01"]
