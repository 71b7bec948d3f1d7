"""A small shop's week, for each kind of till. `make shelf` runs the same at full size."""

import pytest

from tests.model.simulation import SCENARIOS, simulate

pytestmark = pytest.mark.services


@pytest.mark.parametrize("scenario", SCENARIOS, ids=str)
def test_no_card_is_over_listed_and_none_is_hidden_if_the_setting_matches_the_till(scenario):
    tally = simulate(scenario, nights=6, skus=18, sales_a_day=6)
    assert tally["orders"] > 20
    assert tally["over-listed"] == 0
    assert (tally["under-listed"] == 0) == scenario.is_exact
    assert scenario.longest_delay or tally["put-back waiting"] == 0
