"""Close calls between the till's rows and Mana Pool's products.

Where cardsync can't tell a card's product, the story ends with the shop giving the row its TCGplayer SKU.
"""

import pytest

from tests.model.close_calls.shops import SeveralSkus

pytestmark = pytest.mark.services
CARD = {"game": "mtg", "set": "NEW", "number": "1", "language": "en", "finish": "nonfoil", "condition": "nm"}


def test_the_catalog_has_a_played_card_only_as_near_mint(listings):
    with listings() as story:
        story.pool.vendor.add_product("NEW", "1", name="the card in near mint")
        story.take_in("g", **CARD | {"condition": "hp"})
        story.sync(story.pool)
        story.pool.vendor.add_product("NEW", "1", 2001, condition="HP", name="Card g")
        story.shelf.details["g"]["tcgplayer_sku"] = 2001


def test_a_card_sells_elsewhere_while_the_guard_stops_an_export_with_wrong_ids(listings):
    with listings() as story, story.configured(guard={"listings": 1}):
        story.sell(story.shop, "a", 1)
        story.export_wrongly(**{sku: {"tcgplayer_sku": 2000 + place} for place, sku in enumerate("abc")})
        story.sync(story.pool, export=False)
        story.check_listings(story.pool)


def test_a_card_that_was_listed_by_hand_sells_out_as_its_row_gets_an_id(listings):
    with listings() as story:
        story.pool.vendor.list_by_hand(story.pool.vendor.add_product("NEW", "1", 2001, name="Card g"), 2)
        story.take_in("g")
        story.pool.sync(full_resync=True)
        story.shelf.details["g"]["tcgplayer_sku"] = 2001
        story.sell_at_the_counter_and_take_trade_ins(g=-2)
        story.sync(story.pool)


def test_one_of_two_rows_for_a_product_sells_at_both_marketplaces(listings):
    with listings(till="never", shelf=SeveralSkus) as story:
        story.shelf.skus["a"] = ["a", "a/2"]
        for seller in story.marketplaces:
            story.sync(seller)
        story.sell(story.pool, "a", 1)
        story.pool.reconcile()
        story.sell(story.shop, "a", 2)
        story.sync(story.pool)
