"""The notes of write-backs pile up for ever, so only a ledger that is behind them looks through them."""

import pytest

from cardsync.ledger.files import Files


@pytest.fixture
def listed_folders(monkeypatch):
    folders, names = [], Files.names
    monkeypatch.setattr(Files, "names", lambda files, folder: folders.append(folder) or names(files, folder))
    return folders


def sell_one(shop):
    shop.vendor.sell({"A": 1})
    shop.reconcile()


def test_a_later_sale_does_not_look_through_the_notes(shop, shopify, listed_folders):
    sell_one(shop)
    listed_folders.clear()

    sell_one(shop)
    shop.sync()

    assert shopify.available == {"A": 1}
    assert not [folder for folder in listed_folders if folder.startswith("_stores")]


def test_a_backup_that_has_only_the_earlier_write_back_learns_of_the_later(world, shop, shopify):
    sell_one(shop)
    backup = world.backup()
    sell_one(shop)
    # By then, Shopify has forgotten the key.
    shop.clock.advance(hours=25)
    world.restore(backup)

    shop.sync()

    assert shopify.available == {"A": 1}
    assert shop.listed == {"A": 1}
