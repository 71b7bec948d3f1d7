"""The sync fits a marketplace that has a catalog and no asOf, through the `Marketplace` protocol alone."""

from pathlib import Path

import pytest

from cardsync.vendors.marketplace import Capabilities, Match
from cardsync.vendors.snapcaster import listings
from cardsync_sandbox import Fault


class Plain(listings.SnapcasterListings):
    """Every write simply takes effect, and SKUs that differ only after a slash are one product."""

    @property
    def capabilities(self):
        return Capabilities(batch_size=500, rate_limit="requests", has_as_of=False)

    def match(self, offered, only=None):
        known = ~offered["sku"].str.startswith("CUSTOM")
        rows = offered[known].assign(sku=offered["sku"].str.partition("/")[0])
        rows = rows.assign(quantity=rows.groupby("sku")["quantity"].transform("sum")).drop_duplicates("sku")
        return Match(rows.reset_index(drop=True), offered[~known].assign(reason="It isn't in the catalog."))

    def listed_under(self, skus):
        return {sku: sku.partition("/")[0] for sku in skus}

    def write(self, rows, as_of, transport, observer):
        return super().write(rows, self.next_second(), transport, observer)

    def remove(self, rows, as_of, transport, observer):
        return super().remove(rows, self.next_second(), transport, observer)

    def next_second(self):
        self.transport.clock.sleep(1)
        return self.transport.clock.now()


@pytest.fixture(autouse=True)
def plain(monkeypatch):
    monkeypatch.setattr(listings, "marketplace", lambda client, _: Plain(client.contract, client.transport))


def test_rows_of_one_product_add_up_and_unmatched_rows_are_counted_and_kept(shop):
    report = shop.night({"A": 1, "A/back room": 2, "CUSTOM-1": 1})
    assert shop.listed == {"A": 3}
    assert report.counts["unmatched"] == 1
    assert "CUSTOM-1" in Path(report.paths["unmatched_rows"]).read_text()


def test_lower_quantities_go_in_batches_of_their_own(shop):
    shop.night({"FEWER": 3, "MORE": 1})
    shop.night({"FEWER": 2, "MORE": 2})
    assert shop.sent == [("bulk", ["FEWER"]), ("bulk", ["MORE"])]


def test_a_write_whose_reply_is_lost_is_not_sent_again_over_a_sale(shop):
    shop.night({"A": 1, "B": 1})
    shop.vendor.quirks.order_delay_seconds = 300
    shop.vendor.inject(Fault("drop_after", path="/bulk", then=lambda: shop.vendor.sell({"A": 1})))
    shop.night({"A": 3, "B": 2})
    assert shop.sent == [("bulk", ["A", "B"])]
    assert shop.listed == {"A": 2, "B": 2}


def test_a_repricing_does_not_bring_back_a_card_whose_order_has_not_shown_yet(shop):
    shop.night({"A": 1, "B": 1})
    shop.vendor.quirks.order_delay_seconds = 300
    shop.vendor.sell({"A": 1})
    shop.export({"A": (1, "2.50"), "B": 1})
    shop.sync()
    assert shop.listed == {"B": 1}


def test_a_quantity_that_was_lowered_by_hand_is_raised_only_once_no_order_can_be_on_its_way(shop):
    shop.night({"A": 3, "B": 1})
    shop.vendor.list_by_hand("A", quantity=1)
    shop.night({"A": 4, "B": 1})
    assert shop.listed["A"] == 1
    shop.sync()
    assert shop.listed["A"] == 1
    shop.clock.advance(minutes=11)
    shop.sync()
    assert shop.listed["A"] == 4
