"""What a data team finds beside an order line's SKU, and on a finding."""

import pytest

from cardsync.reconcile.cards import describe_order_lines

pytestmark = pytest.mark.both_databases


def described(shop):
    shop.reconcile()
    with shop.job() as job:
        describe_order_lines(job)
    return [(line.sku, line.name) for line in sorted(shop.table("order_lines"), key=lambda line: line.sku)]


def test_a_card_is_found_after_it_has_left_the_export_and_the_marketplace(shop):
    shop.night({"A": 1, "B": 1})
    shop.vendor.sell({"A": 1, "B": 1})
    shop.night({"B": 1})
    shop.night({"B": 1}, full_resync=True)
    assert described(shop) == [("A", "Card A"), ("B", "Card B")]


def test_an_unknown_sku_stays_bare_until_an_export_has_it(shop):
    shop.night({"A": 1})
    shop.vendor.sell({"Z": 1}, price_cents=200, force=True)
    assert described(shop) == [("Z", None)]
    shop.night({"A": 1, "Z": 2})
    assert described(shop) == [("Z", "Card Z")]


def test_a_card_keeps_a_set_and_a_number_that_look_like_code(shop):
    set_name = 'Kongming, "Sleeping Dragon" \\ 100% é {null}'
    shop.details = {"A": {"set": set_name, "number": "007"}}
    shop.night({"A": 1})
    shop.vendor.sell({"A": 1})
    described(shop)
    [line] = shop.table("order_lines")
    assert (line.set_name, line.number) == (set_name, "007")


def test_an_edited_order_gets_its_cards_again(shop):
    shop.night({"A": 2, "B": 2})
    order_id = shop.vendor.sell({"A": 1})
    described(shop)
    shop.clock.advance(minutes=5)
    shop.vendor.edit(order_id, {"B": 1})
    assert described(shop) == [("B", "Card B")]


def test_a_findings_revision_rises_when_it_changes_and_only_then(shop):
    def revision():
        [finding] = shop.table("findings", kind="unshipped")
        return finding.revision

    shop.night({"A": 2})
    order_id = shop.vendor.sell({"A": 1})
    shop.clock.advance(days=10)
    shop.reconcile()
    opened = revision()
    shop.reconcile()
    assert revision() == opened
    shop.person.dismiss_finding("unshipped", order_id, "")
    dismissed = revision()
    assert dismissed > opened
    shop.vendor.ship(order_id)
    shop.reconcile()
    assert revision() > dismissed
