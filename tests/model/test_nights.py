import logging
from collections import Counter

import pytest

from tests.model.nights import Nights
from tests.model.shelf import MATCHING
from tests.model.story import total
from tests.model.write_backs import WriteBacks

pytestmark = pytest.mark.services


@pytest.mark.parametrize(("seed", "till"), list(enumerate(MATCHING)))
def test_the_promises_hold_through_random_nights(ledger_url, caplog, seed, till):
    caplog.set_level(logging.CRITICAL)
    tally = Counter()
    with Nights.opened(ledger_url, seed=seed, tally=tally, till=till) as story:
        story.go_on(steps=24)
    assert total(tally, "Faults, by run") > 10


@pytest.mark.parametrize("seed", range(3))
def test_each_sale_is_written_back_once_through_random_nights(ledger_url, caplog, seed):
    caplog.set_level(logging.CRITICAL)
    tally = Counter()
    with WriteBacks.opened(ledger_url, seed=seed, tally=tally) as story:
        story.go_on(steps=24)
    assert total(tally, "Faults, by run") > 10
