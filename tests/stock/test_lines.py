"""Each card of an order has one state, from the sale to the parcel."""

import pytest

from cardsync.errors import CardsyncError


def states(shop):
    """By SKU, the units in each state that has any."""
    names = ("to_ship", "shipped", "returned", "gone", "in_doubt")
    return {
        line.sku: {name: getattr(line, name) for name in names if getattr(line, name)}
        for line in shop.table("order_lines")
    }


def refund(shop, order, name="r", amount="2", **about_stock):
    return shop.send({"id": name, "action": "refund", "order_id": order, "amount": amount, **about_stock})


def question(shop):
    [finding] = shop.table("findings", kind="restock_undecided", closed_at=None)
    return finding.detail


@pytest.fixture
def order(shop, night):
    """For the shop's only A, B and C, at 2.00, 2.00 and 9.00."""
    night(A=1, B=1, C=(1, "9.00"))
    order = shop.vendor.sell({"A": 1, "B": 1, "C": 1})
    shop.reconcile()
    return order


def test_a_refund_that_names_no_card_asks_nothing_while_the_order_is_to_ship(shop, order):
    shop.vendor.refund(order, 200)
    shop.reconcile()
    assert ("restock_undecided", order) not in shop.findings
    with pytest.raises(CardsyncError):
        shop.clerk.restock(order, {"A": 1, "C": 1})


def test_once_it_ships_only_the_cards_that_the_refund_pays_for_are_in_question_by_name(shop, order):
    refund(shop, order)
    shop.send({"id": "s", "action": "fulfil", "order_id": order})
    assert "on the shelf: 1 of Card A; 1 of Card B. They" in question(shop)
    shop.clerk.restock(order, {"B": 1})
    assert states(shop) == {"A": {"shipped": 1}, "B": {"returned": 1}, "C": {"shipped": 1}}


def test_a_partial_refund_that_returns_the_whole_order_offers_nothing_that_the_buyer_is_owed(shop, night, order):
    refund(shop, order, restock="yes")
    assert night(A=1, B=1, C=(1, "9.00")) == {}
    shop.vendor.ship(order)
    assert night(A=1, B=1, C=(1, "9.00")) == {}


@pytest.mark.parametrize(("restock", "state"), [("yes", "returned"), ("no", "gone")])
def test_a_refunded_card_is_no_longer_to_ship_and_cannot_be_refunded_again(shop, order, restock, state):
    refund(shop, order, sku="B", restock=restock)
    assert states(shop) == {"A": {"to_ship": 1}, "B": {state: 1}, "C": {"to_ship": 1}}
    [problem] = refund(shop, order, "again", sku="B", restock=restock).problems
    assert "'B' has been refunded already" in problem
    assert len(shop.vendor.refunds) == 1


def test_a_card_that_is_missing_from_its_parcel_is_refunded_once_but_can_still_be_returned(shop, order):
    shop.vendor.ship(order)
    shop.reconcile()
    refund(shop, order, sku="B", restock="no")
    [problem] = refund(shop, order, "again", sku="B", restock="no").problems
    assert "'B' has been refunded already" in problem
    [problem] = refund(shop, order, "returned", sku="B", restock="yes").problems
    assert "'B' has been refunded in full already" in problem
    assert len(shop.vendor.refunds) == 1
    refund(shop, order, "postage", amount="0.50", sku="B", restock="yes")
    assert states(shop)["B"] == {"returned": 1}


def test_a_card_that_was_refunded_in_part_can_be_returned_for_its_price(shop, order):
    shop.vendor.ship(order)
    shop.reconcile()
    refund(shop, order, amount="0.50", sku="B", restock="no")
    assert not refund(shop, order, "returned", sku="B", restock="yes").problems
    assert len(shop.vendor.refunds) == 2


def test_refunding_an_oversold_card_ends_its_finding_at_once_and_asks_for_a_count(shop, night):
    night(A=1, B=1)
    order = shop.vendor.sell({"A": 1, "B": 1})
    night(A=1, B=0)
    assert ("oversold", order) in shop.findings
    refund(shop, order, sku="B", restock="no")
    assert ("oversold", order) not in shop.findings
    assert ("never_in_stock", order) in shop.findings


def test_one_refund_can_return_one_card_and_give_another_up(shop, order):
    refund(shop, order, amount="4", restock="yes", lines=[{"sku": "A"}, {"sku": "B", "restock": "no"}])
    assert states(shop) == {"A": {"returned": 1}, "B": {"gone": 1}, "C": {"to_ship": 1}}


def test_a_missing_card_stays_out_when_its_order_is_cancelled_later(shop, night, order):
    refund(shop, order, sku="B", restock="no")
    shop.send({"id": "c", "action": "cancel", "order_id": order, "restock": "yes"})
    assert night(A=1, B=1, C=(1, "9.00")) == {"A": 1, "C": 1}


def test_a_persons_answer_stands_when_the_order_is_cancelled_later(shop, night, order):
    shop.vendor.refund(order, 1300)
    shop.reconcile()
    shop.clerk.restock(order, {"A": 1})
    shop.vendor.set_status(order, "cancelled")
    assert night(A=1, B=1, C=(1, "9.00")) == {"A": 1}


def test_a_second_refund_gets_a_question_about_its_own_units(shop, order):
    refund(shop, order, sku="B", restock="no")
    shop.vendor.refund(order, 1100)
    shop.reconcile()
    assert "on the shelf: 1 of Card A; 1 of Card C. They" in question(shop)


@pytest.mark.both_databases
def test_a_cancellation_after_an_answer_gets_a_new_question_and_both_answers_count(shop, night, order):
    refund(shop, order)
    shop.vendor.ship(order)
    shop.reconcile()
    shop.clerk.restock(order, {"B": 1})
    shop.vendor.set_status(order, "cancelled")
    shop.reconcile()
    assert "on the shelf: 1 of Card A; 1 of Card C. They" in question(shop)
    shop.clerk.restock(order, {"C": 1})
    assert night(A=1, B=1, C=(1, "9.00")) == {"B": 1, "C": 1}


@pytest.mark.parametrize("edited_first", [True, False])
def test_a_refunded_card_comes_off_an_edited_order_once(shop, night, edited_first):
    night(A=5)
    order = shop.vendor.sell({"A": 3})
    shop.reconcile()
    if edited_first:
        shop.vendor.edit(order, {"A": 2})
    refund(shop, order, sku="A", restock="no")
    shop.vendor.edit(order, {"A": 2})
    shop.reconcile()
    assert states(shop)["A"]["to_ship"] == (1 if edited_first else 2)


def test_a_missing_card_that_the_marketplace_relists_after_an_edit_comes_off_again(shop, night):
    night(A=2, B=2)
    order = shop.vendor.sell({"A": 1, "B": 2})
    refund(shop, order, sku="A", restock="no")
    night(A=2, B=2)
    shop.vendor.edit(order, {"B": 2})
    assert shop.listed["A"] == 2
    assert night(A=2, B=2) == {"A": 1}


@pytest.mark.parametrize(("restock", "state"), [("yes", "returned"), ("no", "gone")])
def test_a_refunded_card_that_is_edited_off_and_ordered_again_is_a_new_one(shop, night, restock, state):
    night(A=3, C=5)
    order = shop.vendor.sell({"A": 1, "C": 5})
    shop.reconcile()
    refund(shop, order, sku="A", restock=restock)
    for units in ({"C": 5}, {"A": 1, "C": 5}):
        shop.vendor.edit(order, units)
        shop.reconcile()
    assert states(shop)["A"] == {"to_ship": 1, state: 1}
    assert night(A=3, C=5)["A"] == (2 if restock == "yes" else 1)

    refund(shop, order, "again", sku="A", restock=restock)
    shop.reconcile()
    assert states(shop)["A"] == {state: 2}
    for units in ({"C": 5}, {"A": 1, "C": 5}):
        shop.vendor.edit(order, units)
        shop.reconcile()
    assert states(shop)["A"] == {"to_ship": 1, state: 2}


def test_an_edit_takes_off_no_unit_that_is_refunded_after_it(shop, night):
    night(A=3, B=3)
    order = shop.vendor.sell({"A": 3, "B": 3})
    shop.reconcile()
    refund(shop, order, sku="A", restock="no")
    shop.vendor.edit(order, {"A": 1, "B": 3})
    refund(shop, order, "again", sku="A", restock="no")
    shop.reconcile()
    assert states(shop)["A"] == {"gone": 2}


def oversold(shop):
    return {subject for kind, subject in shop.findings if kind == "oversold"}


@pytest.mark.parametrize("about_stock", [{"sku": "A", "restock": "no"}, {}], ids=["named", "unnamed"])
def test_refunding_the_oversold_card_of_a_larger_order_ends_the_finding_and_moves_it_nowhere(shop, night, about_stock):
    night(A=1, B=1)
    shop.vendor.sell({"A": 1})
    shop.clock.advance(minutes=1)
    larger = shop.vendor.sell({"A": 1, "B": 1}, force=True, price_cents=200)
    shop.reconcile()
    assert oversold(shop) == {larger}
    refund(shop, larger, **about_stock)
    shop.reconcile()
    assert oversold(shop) == (set() if about_stock else {larger})
    shop.vendor.ship(larger)
    shop.reconcile()
    assert oversold(shop) == set()


@pytest.fixture
def last_copy(shop, night):
    """An order that has shipped the only A."""
    night(A=1)
    order = shop.vendor.sell({"A": 1})
    shop.vendor.ship(order)
    return order


def test_a_shipped_card_that_the_till_sold_too_before_any_file_had_it_is_oversold(shop, night, book, last_copy):
    night(A=0)
    assert oversold(shop) == {last_copy}
    book()
    night(A=0)
    assert shop.findings == {("oversold", last_copy)}, "a later import explains nothing"
    night(A=1)
    assert shop.findings == set()


def test_an_unconfirmed_import_looks_the_same_so_that_is_not_urgent_and_a_confirmation_ends_it(shop, night, last_copy):
    shop.reconcile()
    night(A=0)
    assert ("maybe_oversold", last_copy) in shop.findings
    assert oversold(shop) == set()
    shop.confirm()
    shop.reconcile()
    assert shop.findings == set()


def test_an_open_order_is_in_question_when_only_an_unconfirmed_import_would_leave_a_copy_for_it(shop, night):
    night(A=3)
    first = shop.vendor.sell({"A": 2})
    shop.reconcile()
    shop.vendor.sell({"A": 1})
    # One copy sold at the counter. Or the file was imported, and one was traded in.
    night(A=2)
    assert ("maybe_oversold", first) in shop.findings
    assert oversold(shop) == set()


def test_a_sale_and_its_cancellation_in_unconfirmed_files_leave_no_copy_to_spare(shop, night):
    night(A=3)
    cancelled = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.vendor.cancel(cancelled)
    first = shop.vendor.sell({"A": 2})
    shop.reconcile()
    shop.vendor.sell({"A": 1}, force=True)
    # One copy sold at the counter, and nothing was imported.
    night(A=2)
    assert ("maybe_oversold", first) in shop.findings


def test_an_order_is_in_question_when_only_the_unconfirmed_import_of_a_cancelled_sale_would_serve_it(shop, night):
    night(A=1)
    cancelled = shop.vendor.sell({"A": 2}, force=True)
    shop.reconcile()
    shop.vendor.cancel(cancelled)
    shop.sync()
    shop.clerk.restock(cancelled, {"A": 1})
    shop.sync()
    later = shop.vendor.sell({"A": 1})
    # The copy sold at the counter, and nothing was imported.
    night(A=0)
    assert ("maybe_oversold", later) in shop.findings


def test_a_damaged_card_that_the_till_has_booked_hides_no_later_oversell(shop, night, book):
    night(A=2)
    damaged = shop.vendor.sell({"A": 1})
    shop.reconcile()
    shop.send({"id": "r", "action": "refund", "order_id": damaged, "amount": "1", "sku": "A", "restock": "no"})
    book()
    night(A=1)
    later = shop.vendor.sell({"A": 2}, force=True)
    shop.reconcile()
    assert oversold(shop) == {later}


def test_an_oversell_is_over_when_the_cards_are_back_from_a_convention(shop, night):
    night(A=3)
    order = shop.vendor.sell({"A": 1})
    night(A=0)
    assert oversold(shop) == {order}
    assert night(A=3) == {"A": 2}
    assert oversold(shop) == set()


def test_a_count_below_zero_is_urgent_also_after_the_import(shop, night, book, last_copy):
    book()
    night(A=-1)
    assert shop.findings == {("oversold", last_copy)}


@pytest.mark.parametrize(("found", "state"), [(0, {"returned": 1, "gone": 1}), (1, {"returned": 2})])
def test_of_a_cancelled_line_only_the_oversold_unit_is_in_question(shop, night, found, state):
    night(A=1)
    order = shop.vendor.sell({"A": 2}, force=True)
    shop.reconcile()
    shop.vendor.cancel(order)
    shop.reconcile()
    assert "1 of Card A" in question(shop)
    shop.clerk.restock(order, {"A": found})
    assert states(shop) == {"A": state}
