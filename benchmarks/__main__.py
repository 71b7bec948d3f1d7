"""Runs cardsync and its peers side by side on generated data, checks that they agree, and prints a table."""

import argparse
import logging
import os
import sys
from functools import partial
from pathlib import Path

from benchmarks import (
    commands,
    formats,
    history,
    limits,
    linear,
    listings,
    orders,
    parsing,
    pricing,
    scheduler,
    shopify,
    watch,
)
from benchmarks.bench import Bench, postgres_server
from benchmarks.card_tables import card_tables
from benchmarks.growth import growth
from benchmarks.measure import ROOT, Failed
from benchmarks.survey import PARTS, survey
from benchmarks.table import HEADINGS, machine, print_table

BENCHMARKS = {
    "diff": listings.diff,
    "diff-scattered": partial(listings.diff, variant="scattered"),
    "diff-short": partial(listings.diff, variant="short"),
    "night": listings.night,
    "card-tables": card_tables,
    "scheduler": scheduler.scheduler,
    "orders-sqlite": partial(orders.orders, kind="SQLite", faster=4),
    "orders-postgres": partial(orders.orders, kind="Postgres", faster=2, once=True),
    "writes": limits.writes,
    "rate-limit": limits.rate_limit,
    "traits": linear.push_by_traits,
    "till-files": linear.confirm_till_files,
    "commands": commands.commands,
    "dags": parsing.dags,
    "formats": formats.formats,
    "pricing": pricing.rules,
    "shopify": shopify.read_bulk_file,
    "after-orders": history.after_orders,
    "after-syncs": history.after_syncs,
    "watch": watch.watch,
}
_NEED_POSTGRES = {"orders-postgres", "sources", "command-steps"}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help=f"any of {', '.join(BENCHMARKS)} (by default, all); or `survey` and any of {', '.join(PARTS)}; or `scale`",
    )
    parser.add_argument("--repeat", type=int, default=3, help="runs of each contestant (3)")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size (1)")
    parser.add_argument("--folder", type=Path, default=ROOT / ".benchmarks_cache", help="for inputs and scratch files")
    parser.add_argument("--profile", type=Path, help="a folder for a cProfile of each step; this slows the steps")
    given = parser.parse_args()
    mode = given.names.pop(0) if given.names[:1] in (["survey"], ["scale"]) else None
    known = {None: BENCHMARKS, "survey": PARTS, "scale": {}}[mode]
    if unknown := [name for name in given.names if name not in known]:
        parser.error(f"there is no benchmark named {', '.join(unknown)}")
    if given.repeat < 1 or given.scale <= 0:
        parser.error("--repeat and --scale must be above 0")
    bench, names = Bench(given.folder.absolute(), given.repeat, given.scale), given.names or list(known)
    if mode == "scale" or _NEED_POSTGRES.intersection(names):
        postgres_server()
    if given.profile:
        given.profile.mkdir(parents=True, exist_ok=True)
        os.environ["CARDSYNC_BENCH_PROFILES"] = str(given.profile.absolute())
    logging.disable(logging.WARNING)

    print(machine(), end="\n\n")
    if mode == "survey":
        survey(bench, names)
    elif mode == "scale":
        growth(bench)
    else:
        print(f"Medians of {bench.repeat}, at scale {bench.scale:g}. The targets are meant for scale 1.\n")
        print_table(HEADINGS, (row.cells for name in names for row in BENCHMARKS[name](bench)))


if __name__ == "__main__":
    try:
        main()
    except Failed as failure:
        sys.exit(str(failure))
