"""The steps of a TCGplayer seller's morning routine, and what the tests read from its file."""

from contextlib import contextmanager

from cardsync.stock.import_files import ImportFiles
from tests.support.tcgplayer import Tcgplayer, staged


@contextmanager
def files_of(seller):
    seller.clock.sleep(1)
    with seller.job() as job:
        yield ImportFiles(job, "owner")


def make(seller):
    with files_of(seller) as files:
        return files.make()


def confirm(seller, file):
    with files_of(seller) as files:
        files.confirm(file.name)


def discard(seller, file):
    with files_of(seller) as files:
        files.discard(file.name)


def changes(file):
    return {sku: row["Add to Quantity"] for sku, row in staged(file.content, Tcgplayer.HEADER).items()}


def left_out(file):
    return {each.sku: each.change for each in file.left_out}


def listed_after_an_export(tcgplayer, shop):
    tcgplayer.export()
    shop.sync()
    return shop.listed
