"""A morning with something for each judge. `make mutations` breaks cardsync, and sees each of them fail it."""

from dataclasses import replace

import pytest

from tests.model.life.days import export
from tests.model.life.life import open_life
from tests.model.life.shops import SHOPS
from tests.model.life.timeline import HOUR

pytestmark = pytest.mark.services


def export_and_sync(life):
    life.timeline.sleep(HOUR)
    export(life)
    life.run_the_dags()


@pytest.fixture(scope="module")
def judges():
    with open_life(replace(SHOPS["tcgplayer"], cards=30, most_copies=1), seed=1) as life:
        sold, sold_twice, mistyped = life.books.cards[:3]
        life.trade.set_price(mistyped, 5000, "repriced")
        export_and_sync(life)

        life.trade.sell("manapool", {sold: 1})
        life.trade.sell("manapool", {sold_twice: 1})
        life.trade.sell("snapcaster", {sold_twice: 1})
        life.trade.set_price(mistyped, 50, "mistyped", is_a_typo=True)
        export_and_sync(life)
        export_and_sync(life)
    return life.judges


@pytest.mark.parametrize("name", ["exposure", "hidden", "price", "money", "silence", "noise"])
def test_the_morning_meets_the_judge_of(judges, name):
    assert [str(fault) for fault in getattr(judges, name).faults] == []
