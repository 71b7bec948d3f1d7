"""Each shop lives for a few days, and every judge must be met. `python -m tests.model.life` runs months."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tests.model.life.days import live
from tests.model.life.life import open_life
from tests.model.life.shops import SHOPS

pytestmark = pytest.mark.services


def unmet(life):
    return [str(fault) for judge in life.judges.all if not judge.is_met for fault in judge.faults[:3]]


@pytest.mark.parametrize("name", SHOPS)
def test_three_days_meet_every_judge(name):
    # Only a process of its own can fix the order of Python's sets, on which the story depends.
    command = [sys.executable, "-m", "tests.model.life", "--shop", name, "--days", "3"]
    done = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_seed_gives_the_same_day_twice_and_it_meets_every_judge():
    shop = replace(SHOPS["tcgplayer"], cards=200)
    stories = []
    for _ in range(2):
        with open_life(shop, seed=1) as life:
            live(life, days=1)
        stories.append([list(card.story) for card in life.books.cards])
    assert life.books.orders
    assert stories[0] == stories[1]
    assert not unmet(life), "\n\n".join(unmet(life))
