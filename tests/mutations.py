"""`make mutations`: breaks each safety rule in turn, in a copy of the source, and shows that a test catches it."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
LISTINGS, ORDERS, COMMANDS = "tests/listings tests/ledger", "tests/orders", "tests/commands tests/vendors"

# What is broken, the file, the text, its replacement, and the tests that should notice.
MUTATIONS = [
    ("asOf is the send time", "listings/planning.py", "snapshot.taken_at.replace(microsecond=0)", "now", LISTINGS),
    ("asOf need not rise", "listings/planning.py", "last.as_of + SECOND", "last.as_of", LISTINGS),
    (
        "an older snapshot may follow",
        "listings/planning.py",
        "is_outdated(snapshot, baseline) or (",
        "False and (",
        LISTINGS,
    ),
    (
        "a stale plan is not made again",
        "listings/push.py",
        '_supersede(job, lease, plan, "The baseline moved',
        "return plan  #",
        LISTINGS,
    ),
    ("a lost lease goes unnoticed", "ledger/leases.py", "raise LeaseLost", "LeaseLost", LISTINGS),
    (
        "an old snapshot is accepted",
        "listings/snapshot.py",
        "if age > timedelta(",
        "if age > 999 * timedelta(",
        LISTINGS,
    ),
    ("rejected items count as applied", "listings/baseline.py", ' & ~among(sent["sku"], failed)', "", LISTINGS),
    (
        "an unanswered batch is forgotten",
        "listings/baseline.py",
        "assign(ours=True, doubtful=True)",
        "assign(ours=True, doubtful=False)",
        LISTINGS,
    ),
    ("an ordered SKU is not sent again", "listings/planning.py", "() if footing.live else ordered", "()", LISTINGS),
    (
        "a purge names nothing",
        "vendors/snapcaster/client.py",
        '"purge", wire.Removal, listings',
        '"purge", wire.Removal, listings[:0]',
        LISTINGS,
    ),
    (
        "strangers' listings are removed",
        "listings/footing.py",
        "| job.account.listings.remove_unknown",
        "| True",
        LISTINGS,
    ),
    ("an unreadable row is an absent one", "listings/changes.py", " & ~among(skus, cautions.unreadable)", "", LISTINGS),
    ("the guard lets an empty snapshot by", "listings/guard.py", "snapshot.row_count == 0", "False", LISTINGS),
    ("the guard allows twice as much", "listings/guard.py", "guard.percent / 100", "guard.percent / 50", LISTINGS),
    (
        "shipping alone releases a sale",
        "listings/holds.py",
        "not time_decides and sale.moved_at is None",
        "False",
        LISTINGS,
    ),
    ("a move alone releases a sale", "listings/holds.py", "sale.shipped_at >= snapshot_at:", "False:", LISTINGS),
    ("a push is not corrected", "listings/push.py", "if not ordered or", "if True or", LISTINGS),
    (
        "listings go out without the orders",
        "listings/planning.py",
        "removals_only=plan.orders_problem is not None",
        "removals_only=False",
        LISTINGS,
    ),
    (
        "an empty page ends a walk",
        "transport/walk.py",
        "if cursor is None:\n",
        "if cursor is None or not page.rows:\n",
        ORDERS,
    ),
    ("a repeated cursor is followed", "transport/walk.py", "if hash(cursor) in seen:", "if False:", ORDERS),
    ("a walk does not resume", "orders/ingest.py", "if page.cursor:", "if False:", ORDERS),
    ("there is no overlap", "orders/ingest.py", "timedelta(hours=1)", "timedelta(0)", ORDERS),
    ("a backfill moves the watermark across a gap", "orders/ingest.py", "window.since <= read_to", "True", ORDERS),
    ("an older copy replaces a newer", "orders/store.py", "_progress(copy) < _progress(stored)", "False", ORDERS),
    (
        "keys are drawn, not derived",
        "commands/command.py",
        "command_id, generation]",
        "command_id, uuid.uuid4().hex]",
        COMMANDS,
    ),
    ("PS commands are not looked up", "commands/sender.py", "forgets_keys or ", "", COMMANDS),
    ("a fading key is resent", "commands/delivery.py", ">= life - KEY_MARGIN", ">= life * 99", COMMANDS),
    ("an unanswered attempt leaves no doubt", "commands/delivery.py", "(Meaning.UNANSWERED, ", "(", COMMANDS),
    ("any refusal settles a command", "commands/delivery.py", "elif self._doubt:", "elif False:", COMMANDS),
    (
        "an id may be reused",
        "commands/record.py",
        "command.state == State.FAILED and command.key_free and",
        "",
        COMMANDS,
    ),
    ("commands overtake each other", "commands/sender.py", "if lane and lane in blocked_lanes:", "if False:", COMMANDS),
]


def catcher(file, text, replacement, tests):
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(ROOT / "plugins" / "cardsync", Path(folder) / "cardsync") / file
        source = path.read_text()
        assert source.count(text) == 1, f"{file} has {text!r} {source.count(text)} times"
        path.write_text(source.replace(text, replacement))
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", "-m", "not services", *tests.split()]
        result = subprocess.run(
            command, cwd=ROOT, env=os.environ | {"PYTHONPATH": folder}, capture_output=True, text=True
        )
    failed = re.search(r"^FAILED (\S+)", result.stdout, re.MULTILINE)
    return failed and failed[1]


def main(tests=None):
    """Given a path, such as tests/model, only those tests get to try."""
    survivors = 0
    for what, file, text, replacement, usual in MUTATIONS:
        caught_by = catcher(file, text, replacement, tests or usual)
        survivors += not caught_by
        print(f"{what}: {caught_by or 'NOT CAUGHT'}", flush=True)
    print(f"{len(MUTATIONS) - survivors} of {len(MUTATIONS)} were caught.")
    return bool(survivors)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
