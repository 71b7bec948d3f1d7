"""`make mutations`: breaks cardsync in one place at a time, and shows that a judge or a close call catches it."""

import argparse
import sys
import tempfile
import time
from typing import NamedTuple

from tests.support.mutant import PACKAGE, Results, processes, run_tests

MORNING = "tests/model/life/test_one_morning.py"
CLOSE_CALLS = "tests/model/close_calls"

# fmt: off
# What is broken and the judge that must fail; then the file, the text and its replacement.
FOR_THE_JUDGES = [
    ("another account's sales are not held", "exposure",
     "stock/available.py", "store.waiting_units(accounts)", "store.waiting_units([job.name])"),
    ("a card that is off sale doesn't say why", "hidden",
     "card_tables/listings.py", '"reason": reasons.texts', '"reason": None'),
    ("a steep cut needs no approval", "price",
     "listings/price_cuts.py", "changes[is_steep_cut(changes)]", "changes[:0]"),
    ("a till file has each sale twice", "money",
     "stock/till_files.py", "as_csv(rows))", "as_csv(rows + rows))"),
    ("an oversell raises no alert", "silence",
     "alerts/troubles.py", "TOLD_AT_ONCE = (Kind.OVERSOLD, ", "TOLD_AT_ONCE = ("),
    ("a price that waits raises an alert", "noise",
     "alerts/troubles.py", "TOLD_AT_ONCE = (", "TOLD_AT_ONCE = (Kind.PRICE_DROP, "),
]

# The same, with part of a close call's name.
FOR_THE_CLOSE_CALLS = [
    ("no snapshot is ever outdated", "an_old_plan_is_pushed",
     "listings/baseline.py", "        # A time that hasn", "        return False\n        # A time that hasn"),
    ("an old snapshot is accepted", "the_export_stops",
     "stock/freshness.py", "if age > timedelta(", "if age > 999 * timedelta("),
    ("a purge names nothing", "a_reduction_is_not_applied",
     "vendors/snapcaster/listings.py", '"purge", wire.Removal, listings', '"purge", wire.Removal, listings[:0]'),
    ("PS commands are not looked up", "loses_the_notes_of_sends[mats",
     "commands/look_up.py", "client.KEY_LIFE is not None or ", ""),
    ("an id that a spreadsheet rewrote is a new command", "a_spreadsheet_rewrites",
     "commands/record.py", "if original is None:", "if True:"),
    ("without asOf, a write needs no read", "repriced_twice",
     "listings/push.py", "self._read_back.moved(self._could_undo_a_sale(due), live) if to_read else {}", "{}"),
    ("a write that sets the quantity is resent unread", "while_its_reply_is_lost",
     "listings/push.py", "is_paid_for=True, attempts=1, ", "is_paid_for=True, "),
    ("an order's line keeps Mana Pool's id", "a_card_sells_elsewhere",
     "orders/own_skus.py", "self.skus.get(product) or [product]", "[product]"),
    ("a write-back counts as booked once it is sent", "a_write_back_never_arrives",
     "commands/write_back.py", "if after.state == State.SUCCEEDED:", "if dispatch.attempted:"),
    ("a card is put back that Shopify never took", "a_write_back_never_arrives",
     "stock/write_backs.py", "  return\n            yield", "  continue\n            yield"),
    ("the watcher trusts Shopify's search for a booked sale", "search_never_shows",
     "stock/shopify_changes.py", "*ids_of(shelf.variants, sold)", "*()"),
    ("the watcher forgets what an outage left out", "the_watcher_cannot_read_orders",
     "listings/converge.py", "for key in came | gone}", "for key in came}"),
    ("the watcher raises a listing whose order is late", "repriced_twice_before_an_order_shows[watched",
     "listings/push.py", "job.stores.limits.add(moved)", "pass"),
    ("the watcher lists from an export that is too old", "a_cancelled_card_sells_at_the_counter[watched",
     "listings/facts.py", "if problem := _why_unusable(job, baseline, snapshot):", "if problem := None:"),
    ("a push is not corrected", "a_run_that_is_red",
     "listings/news.py", "return self._has_written_quantities_since and", "return False and"),
    ("an unknown product stops its batch", "a_product_is_withdrawn",
     "vendors/manapool/listings.py", "error.status != _NOT_FOUND or ", "True or "),
    ("a card matches in any condition", "only_as_near_mint",
     "vendors/manapool/cards.py", "-{finish}-{condition}", "-{finish}"),
    ("a listing keeps its stand-in after it has found its row", "as_its_row_gets_an_id",
     "listings/claims.py", "known = _with_own_names(job, known)", "pass"),
    ("the watcher reads an export that is still being written", "the_middle_of_an_id",
     "watch/exports.py", "if now - self._found_at >= _SETTLES_IN:", "if True:"),
    ("the watcher forgets a level that the search shows late", "a_minute_late",
     "shopify/changes.py", "_LONGEST_LAG = timedelta(minutes=2)", "_LONGEST_LAG = timedelta(0)"),
    ("an unreadable order's cards may be raised", "its_order_cannot_be_read",
     "listings/facts.py", "for each in unreadable:", "for each in ():"),
    ("an unreadable order's cards stay on sale elsewhere", "sells_elsewhere_on_an_unreadable_order",
     "listings/facts.py", "names[each.listing], most=0)", "names[each.listing])"),
    ("an unreadable order keeps its cards from being lowered", "at_the_counter_and_on_an_unreadable_order",
     "listings/limits.py", "np.where(must_go, 0, quantity)", "quantity"),
    ("a row that sold twice leaves its product whole", "two_rows_for_a_product",
     "stock/available.py", "self._move_shortfalls(held)", "pass"),
    ("a row that sold twice leaves the card's other row on sale elsewhere", "two_rows_for_a_product",
     "stock/available.py", "for account in self.job.inventory.accounts if", "for account in [self.job.name] if"),
    ("the other sources make up for one that is cut", "the_tills_ids_is_cut",
     "inventory/join.py", "if source.cut_short:", "if False:"),
    ("Shopify's file may lack variants", "lacks_a_variant",
     "shopify/variants.py", "if len(table) != count:", "if False:"),
]
# fmt: on


class Mutation(NamedTuple):
    what: str
    tests: str
    likeliest: str
    file: str
    text: str
    replacement: str

    @property
    def path(self):
        return PACKAGE / self.file

    def source(self):
        source = self.path.read_text()
        assert source.count(self.text) == 1, f"{self.file} has {self.text!r} {source.count(self.text)} times"
        return source.replace(self.text, self.replacement)


MUTATIONS = [
    *(Mutation(what, MORNING, *rest) for what, *rest in FOR_THE_JUDGES),
    *(Mutation(what, CLOSE_CALLS, *rest) for what, *rest in FOR_THE_CLOSE_CALLS),
]


def catchers(pool, cache, mutations, only_the_likeliest):
    """Return the test that caught each mutation, or None."""
    found, running = {}, {}
    for each in mutations:
        # No judge may stand in for another.
        results = Results(each.likeliest, only_the_likeliest or each.tests == MORNING)
        running[each] = pool.submit(run_tests, [each.tests], results, cache, {each.path: each.source()})
    for mutation, future in running.items():
        results = future.result()
        found[mutation] = results.caught_by
        print(f"{mutation.what}: {results.caught_by or 'NOT CAUGHT'}", flush=True)
        for error in () if results.caught_by else results.errors[:3]:
            print(f"  This is no failed assertion: {error}")
    return found


def passing_unmutated(pool, cache, tests, parts):
    running = [pool.submit(run_tests, tests[n::parts], Results(), cache) for n in range(min(parts, len(tests)))]
    return {test for future in running for test in future.result().passed}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="Try only the mutations that have any of these, such as morning")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--only-the-likeliest", action="store_true", help="Give up without trying the other tests")
    options, started = parser.parse_args(), time.monotonic()
    chosen = [each for each in MUTATIONS if any(word in f"{each.what} {each.tests}" for word in options.words or [""])]
    if not chosen:
        sys.exit("No mutation has those words.")
    with tempfile.TemporaryDirectory() as cache, processes(options.processes) as pool:
        found = catchers(pool, cache, chosen, options.only_the_likeliest)
        tests = sorted(set(filter(None, found.values())))
        sound = passing_unmutated(pool, cache, tests, options.processes)
    for test in sorted(set(tests) - sound):
        print(f"This catches nothing, since it wasn't seen to pass without a mutation: {test}")
    caught = [each for each in chosen if found[each] in sound]
    print(f"{len(caught)} of {len(chosen)} were caught, in {time.monotonic() - started:.0f} s.")
    return len(caught) < len(chosen)


if __name__ == "__main__":
    sys.exit(main())
