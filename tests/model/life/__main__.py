"""Lets shops live, and prints what the judges found. It exits with 1 unless every judge is met."""

import argparse
import gc
import logging
import os
import sys
import time
from collections import Counter, defaultdict

from tests.model.life.days import live_a_day, take_stock
from tests.model.life.life import open_life
from tests.model.life.shops import SHOPS

_HEADER = (
    "Shop",
    "Seed",
    "Exposure",
    "Hidden",
    "Price",
    "Money",
    "Silence",
    "Noise",
    "Sales timed",
    "CPU/day",
)


def main():
    options = _parse_options()
    _start_logging(options.log)
    # The collector would look through all that was imported, again and again.
    gc.freeze()
    rows = [_HEADER]
    kinds = Counter()
    all_are_met = True
    for name in options.shop or SHOPS:
        for seed in options.seed:
            printed = defaultdict(set)
            started = time.process_time()
            with open_life(SHOPS[name], seed, options.database) as life:
                for day in range(options.days):
                    live_a_day(life, day)
                    _print_examples(life, options.examples, printed)
                take_stock(life)
                _print_examples(life, options.examples, printed)
            seconds_a_day = (time.process_time() - started) / options.days
            rows.append(_row(life, seconds_a_day))
            kinds.update(_kind(fault) for judge in life.judges.all for fault in judge.faults)
            all_are_met &= all(judge.is_met for judge in life.judges.all)
    for (shop, judge, kind), count in sorted(kinds.items()):
        print(f"{count:6}  {shop:14} {judge:9} {kind}")
    print(f"\nFaults in {options.days} days. A * marks a judge that isn't met.")
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(str(cell).rjust(width) for cell, width in zip(row, widths, strict=True)))
    return 0 if all_are_met else 1


def _parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.model.life", description=__doc__)
    parser.add_argument("--shop", choices=SHOPS, action="append", help="by default, all four")
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--seed", type=int, nargs="+", default=[1])
    parser.add_argument("--database", help="the URL of an empty ledger, for one shop and one seed")
    parser.add_argument("--examples", type=int, default=2, help="how many faults of each kind to print in full")
    parser.add_argument("--log", choices=["shop", "cards", "all"], help="print what happens; `all` adds cardsync's log")
    options = parser.parse_args()
    if options.database and len(options.shop or SHOPS) * len(options.seed) > 1:
        parser.error("a ledger serves one life, so --database needs one --shop and one --seed")
    return options


def _start_logging(detail):
    logging.basicConfig(stream=sys.stdout, format="%(message)s", level=logging.CRITICAL)
    if detail:
        logging.getLogger("tests.model.life").setLevel(logging.INFO if detail == "shop" else logging.DEBUG)
    if detail == "all":
        logging.getLogger("cardsync").setLevel(logging.INFO)


def _row(life, seconds_a_day):
    judges = life.judges.all
    scores = [f"{len(judge.faults)}{'' if judge.is_met else '*'}" for judge in judges]
    return (life.shop.name, life.seed, *scores, len(life.judges.exposure.seconds), f"{seconds_a_day:.1f} s")


def _kind(fault):
    return (fault.shop, fault.judge, fault.kind)


def _print_examples(life, examples, printed):
    """Print the first few of each kind. One mishap often gives many faults at one moment, and one stands for all."""
    for judge in life.judges.all:
        for fault in judge.faults:
            moments = printed[_kind(fault)]
            if len(moments) < examples and fault.at not in moments:
                moments.add(fault.at)
                print(fault, end="\n\n", flush=True)


if __name__ == "__main__":
    # The order of a set of strings decides the order of some requests.
    if os.environ.get("PYTHONHASHSEED") != "0":
        os.execve(sys.executable, sys.orig_argv, {**os.environ, "PYTHONHASHSEED": "0"})
    sys.exit(main())
