import subprocess
import sys

import pytest

from benchmarks.bench import Bench
from benchmarks.listings import compare
from benchmarks.measure import ROOT, Failed, run

pytestmark = pytest.mark.services


def test_a_tiny_run_prints_a_row_for_each_contestant(tmp_path):
    command = [sys.executable, "-m", "benchmarks", "night", "writes", "--scale=0.005", "--repeat=1"]
    done = subprocess.run([*command, f"--folder={tmp_path}"], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    rows = [line.split(" | ") for line in done.stdout.splitlines() if line.startswith("| ")]
    assert [row[1] for row in rows] == ["Contestant", "cardsync", "pandas", "cardsync"]
    assert rows[-1][-3:] == ["2 sent; the fewest possible is 2", "equal", "yes |"]


def test_a_contestant_with_a_wrong_result_fails_the_run(tmp_path):
    finds_nothing = """print('{"added": 0, "changed": 0, "removed": 0}')"""
    with pytest.raises(Failed, match="the right result is"):
        compare(Bench(tmp_path, 1, 1), 1000, sys.executable, "-c", finds_nothing)


def test_peak_memory_is_the_contestants_own():
    ballast = b"x" * 200_000_000
    idle, hungry = (run(sys.executable, "-c", f"b'x' * {size}").peak for size in (0, 100_000_000))
    assert idle < 100_000_000 < hungry < len(ballast)
