import logging
from collections import Counter

import pytest

from tests.model.nights import Nights
from tests.model.shelf import MATCHING
from tests.model.story import total
from tests.model.write_backs import WriteBacks

pytestmark = pytest.mark.services


def tell(model, ledger_url, **options):
    tally = Counter()
    with model.opened(ledger_url, tally=tally, **options) as story:
        story.go_on(steps=24)
    assert total(tally, "Faults, by run") > 10


@pytest.fixture(autouse=True)
def no_log(caplog):
    caplog.set_level(logging.CRITICAL)


@pytest.mark.parametrize(("seed", "till"), list(enumerate(MATCHING)))
def test_the_promises_hold_through_random_nights(ledger_url, seed, till):
    tell(Nights, ledger_url, seed=seed, till=till)


@pytest.mark.parametrize("seed", range(3))
def test_each_sale_is_written_back_once_through_random_nights(ledger_url, seed):
    tell(WriteBacks, ledger_url, seed=seed)


def test_the_promises_hold_on_postgres(postgres_url):
    tell(Nights, postgres_url, seed=0, till="from the files")


def test_each_sale_is_written_back_once_on_postgres(postgres_url):
    tell(WriteBacks, postgres_url, seed=0)
