import logging
from collections import Counter

from tests.model.machine import explore


def test_the_promises_hold_through_random_nights(ledger_url, caplog):
    caplog.set_level(logging.CRITICAL)
    tally = Counter()
    explore(ledger_url, tally, seed=1, stories=10, steps=30)
    assert tally["vendor faults"] > 30
    assert tally["crashes"] > 3
