"""`make mutations`: breaks each safety rule in turn, and shows that an assertion of a test catches it."""

import argparse
import sys
import tempfile
import time
from typing import NamedTuple

from tests.support.mutant import PACKAGE, Results, processes, run_tests

SYNC, GUARD = "tests/listings/test_sync.py", "tests/listings/test_guard.py"
PRICING, SELECTION = "tests/listings/test_pricing.py", "tests/listings/test_selection.py"
CHANGES, SHARED = "tests/stock/test_changed_orders.py", "tests/stock/test_two_accounts.py"
MODEL, ORDERS, SUMMARIES = "tests/model", "tests/orders", "tests/vendors/manapool/test_orders.py"
WATCHED_SHOP, REGISTER = "tests/watch/test_shopify.py", "tests/webhooks/test_register.py"

# Release 0.1.0's rule: a shipped sale is no longer held once its SKU's quantity has moved.
HELD = """Counter(self.waiting)
        for hold in self.holds:"""
OLD_RULE = """Counter()
        for hold in [
            hold
            for hold in self.job.stores.stock.open_since(self.job.inventory.accounts, self.counts.made('').earliest)
            if not hold.has_shipped
            or len({
                tuple(self.job.files.read_frame(each.path, ["sku", "quantity"], [hold.sku])["quantity"])
                for each in (self.job.stores.snapshots.latest([self.job.name], accepted=False),
                    self.job.stores.snapshots.latest([self.job.name], before=hold.adjustments[0].happened_at))
                if each and (self.job.files.root / each.path).exists()
            }) == 1
        ]:"""

# fmt: off
# Each of these makes cardsync oversell, or pay or deduct twice, and the model alone must catch it.
# What is broken and part of the likeliest test's name; then the file, the text and its replacement.
COSTLY = [
    ("a move in quantity is taken for the booking", "no_card_is_over_listed",
     "stock/available.py", HELD, OLD_RULE),
    ("a booking counts for older exports too", "an_old_export_is_copied_again",
     "stock/holds.py", "if not (each.booked_at and each.booked_at < export_at)]", "if not each.booked_at]"),
    ("another account's sales are not held", "a_card_sells_elsewhere",
     "stock/available.py", "store.waiting_units(accounts)", "store.waiting_units([job.name])"),
    ("an unconfirmed cancellation is added twice", "imported_but_not_confirmed",
     "stock/holds.py", "return put_back - ", "return -"),
    ("the same bytes are news", "an_old_export_is_copied_again",
     "stock/snapshots.py", "if export.digest:", "if False:"),
    ("a cancellation after shipping restocks", "a_shipped_order_is_cancelled",
     "stock/lines.py", "    if order.shipped_at:\n", '    if order.shipped_at and order.status != "cancelled":\n'),
    ("a shipment is forgotten", "a_shipped_order_is_cancelled",
     "orders/merge.py", "(stored.shipped_at, copy.shipped_at)", "(copy.shipped_at,)"),
    ("a return counts before its refund has succeeded", "would_restock_never_arrives",
     "stock/lines.py", "each.all_return and each.effective", "each.all_return"),
    ("a restored ledger forgets the till's files", "after_a_file_was_imported",
     "stock/replay.py", "sorted(journal.keys(TillFileWritten) - known)", "()"),
    ("asOf need not rise", "a_card_sells_elsewhere",
     "vendors/snapcaster/listings.py", "last + _SECOND", "last"),
    ("no snapshot is ever outdated", "an_old_plan_is_pushed",
     "listings/baseline.py", "        # A time that hasn", "        return False\n        # A time that hasn"),
    ("a stale plan is not made again", "two_plans_are_made",
     "listings/converge.py", " and plan.made_against == digest_of(self.baseline, facts):", ":"),
    ("an old snapshot is accepted", "the_export_stops",
     "stock/snapshots.py", "if age > timedelta(", "if age > 999 * timedelta("),
    ("rejected items count as applied", "a_reduction_is_not_applied",
     "listings/known.py", ' & ~among(sent["sku"], [item.sku for item in failed])', ""),
    ("an unanswered batch is forgotten", "a_trade_in_goes_unanswered",
     "listings/known.py", " | (is_in_plan & ~is_rejected)", ""),
    ("an ordered SKU is not sent again", "test_a_cancelled_card_sells",
     "listings/known.py", ".to_numpy() | is_touched", ".to_numpy()"),
    ("a purge names nothing", "a_reduction_is_not_applied",
     "vendors/snapcaster/listings.py", '"purge", wire.Removal, listings', '"purge", wire.Removal, listings[:0]'),
    ("a late order is left for the next sync", "only_after_a_repricing",
     "listings/sync.py", " and _has_late_sales(job, name):", " and False:"),
    ("an audit raises on one read", "only_after_an_audit",
     "listings/audit.py", "moved=moved,", ""),
    ("a removal that failed is green", "a_reduction_is_not_applied",
     "listings/outcome.py", "for item in failed if item.sku in lower]", "for item in ()]"),
    ("an empty page ends a read", "after_empty_pages",
     "transport/pagination.py", "if cursor is None:\n", "if cursor is None or not page.rows:\n"),
    ("there is no overlap", "has_read_past_it",
     "orders/ingest.py", "timedelta(hours=1)", "timedelta(0)"),
    ("a backfill moves the watermark across a gap", "a_backfill_covers",
     "orders/ingest.py", 'name = f"{window.since}/{window.until}"', "name = str(_move_watermark(job, until))"),
    ("keys are drawn, not derived", "loses_the_notes_of_sends",
     "commands/keys.py", "command_id, generation]", "command_id, uuid.uuid4().hex]"),
    ("PS commands are not looked up", "loses_the_notes_of_sends[mats",
     "commands/look_up.py", "client.KEY_LIFE is not None or ", ""),
    ("a fading key is resent", "unanswered_for_a_day",
     "commands/keys.py", ">= life - _MARGIN", ">= life * 99"),
    ("an unanswered attempt leaves no doubt", "its_resend_is_refused",
     "transport/rules.py", "ResponseClass.DONE, ResponseClass.UNANSWERED, ", "ResponseClass.DONE, "),
    ("any refusal settles a command", "its_resend_is_refused",
     "commands/dispatch.py", "attempt.rule and attempt.rule.settles_key", "True"),
    ("every reissue gets a new key", "settled_as_not_done",
     "decisions.py", "(not command.reissue_keeps_key)", "1"),
    ("a restored ledger forgets a reissue's key", "a_refund_and_its_reissue",
     "commands/dispatch.py", ":= forgotten_send(self._job, self.command, self.action):", ":= None:"),
    ("an id that a spreadsheet rewrote is a new command", "a_spreadsheet_rewrites",
     "commands/record.py", "if original is None:", "if True:"),
    ("without asOf, a write needs no read", "repriced_twice",
     "listings/push.py", "self._read_back.moved(self._may_have_sold(due), live) if to_read else {}", "{}"),
    ("a quantity that has moved is raised", "repriced_twice",
     "listings/read_back.py", "(has_another_quantity or was_touched)", "was_touched"),
    ("a lost reply hides a sale", "while_its_reply_is_lost",
     "listings/read_back.py", "(has_another_quantity or was_touched)", "has_another_quantity"),
    ("a write that sets the quantity is resent unread", "while_its_reply_is_lost",
     "listings/push.py", "is_paid_for=True, attempts=1, ", "is_paid_for=True, "),
    ("an item that didn't come back counts as applied", "a_reduction_is_not_applied[pool",
     "vendors/manapool/listings.py", "in self._unconfirmed(response, items)", "in ()"),
    ("a write that may land late brings no audit", "lands_after_a_later_one",
     "listings/audit.py", "if record.unanswered_at and ", "if False and "),
    ("an order's line keeps Mana Pool's id", "a_card_sells_elsewhere",
     "orders/own_skus.py", "self.skus.get(product) or [product]", "[product]"),
    ("a write-back's id is drawn, not derived", "loses_the_notes_of_write_backs",
     "stock/write_backs.py", "hold.sku, n]", "hold.sku, n, job.run_id]"),
    ("a write-back counts as booked once it is sent", "a_write_back_never_arrives",
     "commands/write_back.py", "if after.state == State.SUCCEEDED:", "if dispatch.attempted:"),
    ("a card is put back that Shopify never took", "a_write_back_never_arrives",
     "stock/write_backs.py", "  return\n            yield", "  continue\n            yield"),
    ("a read can't show a write-back that came after its start", "unanswered_during_a_read",
     "stock/shopify_reads.py", "return now if start is None else ", "return now if True else "),
    ("a restored ledger forgets its write-backs", "a_write_back_and_an_edit",
     "stock/replay.py", "entry.adjustment) for entry in forgotten]", "entry.adjustment) for entry in []]"),
    ("a write-back that may have run is withdrawn", "write_back_is_turned_off",
     "stock/write_backs.py", "return not may_have_run and ", "return "),
    ("the watcher trusts Shopify's search for a booked sale", "search_never_shows",
     "stock/shopify_changes.py", "*ids_of(shelf.variants, sold)", "*()"),
    ("the watcher forgets what an outage left out", "the_watcher_cannot_read_orders",
     "listings/converge.py", "for key in came | gone}", "for key in came}"),
    ("the watcher raises a listing whose order is late", "repriced_twice_before_an_order_shows[watched",
     "listings/push.py", "job.stores.limits.add(moved)", "pass"),
    ("the watcher lists from an export that is too old", "a_cancelled_card_sells_at_the_counter[watched",
     "listings/facts.py", "if problem := _why_unusable(job, baseline, snapshot):", "if problem := None:"),
    ("asOf is the send time", "lowered_by_hand",
     "listings/drafts.py", "as_of=snapshot.taken_at", "as_of=now"),
    ("a lost lease goes unnoticed", "is_overtaken",
     "ledger/leases.py", "raise LeaseLost", "LeaseLost"),
    ("the guard forgets the day's earlier runs", "doubles_a_few_counts",
     "listings/guard.py", "evidence.earlier_risks.get(risk, 0)", "0"),
    ("listings go out without the orders", "the_other_marketplace_is_down",
     "listings/limits.py", "Cause.ORDERS_UNREAD: Effect(Quantity.NEVER_RISES)", "Cause.ORDERS_UNREAD: Effect()"),
    ("a push is not corrected", "a_run_that_is_red",
     "listings/news.py", "return self._has_written_quantities_since and", "return False and"),
    ("an older copy replaces a newer", "as_it_was_when_cancelled",
     "orders/merge.py", "_progress(copy) < _progress(stored)", "False"),
    ("an id may be reused", "a_paid_refund_is_edited",
     "commands/record.py", "old.state == State.FAILED and old.key_free and", ""),
    ("commands overtake each other", "whose_fulfilment_has_not_arrived",
     "commands/sender.py", "if queue and queue in blocked_queues:", "if False:"),
    ("the pace comes between a read and its write", "waits_for_the_rate_limit",
     "listings/push.py", "return replace(transport, is_paid_for=True, ", "return replace(transport, "),
    ("reductions share a batch with the rest", "beside_a_reduction",
     "listings/push.py", "kinds + (self._urgencies == Urgency.REDUCTION)", "kinds"),
    ("an unknown product stops its batch", "a_product_is_withdrawn",
     "vendors/manapool/listings.py", "error.status != _NOT_FOUND or ", "True or "),
    ("a repeated page is followed", "whatever_its_offset",
     "vendors/manapool/client.py", "if cursor and cursor.endswith(digest):", "if False:"),
    ("another seller's token goes unnoticed", "another_sellers_token",
     "accounts/identity.py", "if known and unchanged and (", "if known and ("),
    ("any numeric SKU is a TCGplayer SKU", "another_cards_tcgplayer_sku",
     "vendors/manapool/cards.py", ":= row.tcgplayer_sku:", ":= row.tcgplayer_sku or row.sku * row.sku.isdecimal():"),
    ("a card matches in any condition", "only_as_near_mint",
     "vendors/manapool/cards.py", "-{finish}-{condition}", "-{finish}"),
    ("an ambiguous card is listed", "the_same_set_and_number[common",
     "vendors/manapool/matcher.py", "if len(fitting) != 1:", "if not (fitting := dict(sorted(fitting.items())[:1])):"),
    ("an export that the guard stopped changes a match", "with_wrong_ids",
     "vendors/manapool/products.py", "(accepted and before.key != member.key)", "before.key != member.key"),
    ("an old open order is not looked at again", "after_six_weeks",
     "orders/summaries.py", "job.account.orders.review, *unshipped]", "job.account.orders.review]"),
    ("a twin that nobody has in stock is missed", "the_same_set_and_number[scarce",
     "vendors/manapool/variants.py", "for variant in card.variants:", "for variant in card.variants[:1]:"),
    ("a listing keeps its stand-in after it has found its row", "as_its_row_gets_an_id",
     "listings/claims.py", "known = _with_own_names(job, known)", "pass"),
    ("a resent write-back is placed anew", "empties_a_location",
     "commands/write_back.py", "if self._note is None and not (self._in_doubt and self.command.request):", "if True:"),
    ("a write-back during a read comes off twice", "a_sale_is_written_back_during",
     "stock/shopify_reads.py", "(holds := written_back_since(job, started_at)):", "(holds := set()):"),
    ("the watcher reads an export that is still being written", "the_middle_of_an_id",
     "watch/exports.py", "if now - self._found_at >= _SETTLES_IN:", "if True:"),
    ("the watcher forgets a level that the search shows late", "a_minute_late",
     "shopify/changes.py", "self._swept_at - _LONGEST_LAG", "self._swept_at"),
    ("a held card is released by a new SKU", "gets_a_new_sku",
     "stock/available.py", "held[new_sku] += held.pop(sku, 0)", "pass"),
    ("an oversold order's cancellation makes a card", "stops_at_zero",
     "stock/lines.py", "elif line.till_may_stop_at_zero:", "elif False:"),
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
    ("an old export that comes back passes the guard", "is_saved_again",
     "listings/weighing.py", "repeats_an_old_export=last is not None and", "repeats_an_old_export=False and"),
    ("one file is counted twice", "find_the_same_export",
     "inventory/reader.py", "for other in counted[:place])", "for other in ())"),
    ("the other sources make up for one that is cut", "the_tills_ids_is_cut",
     "inventory/join.py", "if source.cut_short:", "if False:"),
    ("two shops' exports take turns", "another_shops_export",
     "inventory/reader.py", "if shops.are_two_shops(", "if False and shops.are_two_shops("),
    ("Shopify's file may lack variants", "lacks_a_variant",
     "shopify/variants.py", "if len(table) != count:", "if False:"),
    ("a count below zero is ignored", "the_other_still_counts",
     "shopify/variants.py", "if owed.any():", "if False:"),
    ("a refund may name cards that its order lacks", "restocks_eleven_cards",
     "vendors/action.py", 'Counter(effect["lines"]) + ', ""),
]

# These remove, misprice or delay, or a second safeguard covers them. They also say where their tests are.
OTHERS = [
    ("an unknown status goes to the till", CHANGES, "an_unknown_status_is_held",
     "stock/following.py", "for_the_till = order.status in SALE_STATUSES and ", "for_the_till = "),
    ("an oversold finding closes with its cause", SHARED, "stays_a_finding",
     "stock/oversells.py", "return hold.to_ship <= hold.servable", "return finding.key not in still_found"),
    ("strangers' listings are removed", SYNC, "made_by_hand_survives",
     "listings/claims.py", "| job.account.listings.remove_unknown", "| True"),
    ("an unreadable row is an absent one", SYNC, "an_unreadable_row",
     "listings/target.py", "if not self.snapshot.rejected:", "if True:"),
    ("the guard lets an empty snapshot by", GUARD, "with_no_rows",
     "listings/guard.py", "snapshot.row_count == 0", "False"),
    ("a stopped run sends what the guard doubts", GUARD, "when_removals_are_doubted",
     "listings/planning.py", "stopped.verdict.doubted_rows(target, changes)", "[]"),
    ("a repeated cursor is followed", ORDERS, "never_the_end",
     "transport/pagination.py", "if hash(cursor) in seen:", "if False:"),
    ("a read does not resume", ORDERS, "resumes_at_its_cursor",
     "orders/ingest.py", "if page.cursor:", "if False:"),
    ("a released order's fulfilment stays open", SUMMARIES, "a_released_order",
     "vendors/manapool/client.py", "settles_key=True", "settles_key=False"),
    ("another tool's webhook is replaced", REGISTER, "never_replaced",
     "webhooks/register.py", " if each != url]", " if False]"),
    ("the watcher sends a deep cut that the guard hasn't seen", WATCHED_SHOP, "a_deep_cut_waits",
     "listings/planning.py", "if not is_weighed:", "if False:"),
    ("a steep price drop goes out unseen", GUARD, "one_steep_price_drop",
     "listings/planning.py", "cuts = steep_cuts\n", "cuts = []\n"),
    ("prices change currency without a rate", PRICING, "never_mixed",
     "listings/rule_sources.py", " and pricing.exchange_rate is None:", " and False:"),
    ("an override in another currency is used", PRICING, "an_override_that_cannot_be_read",
     "listings/rule_sources.py", 'sorted(stated - {marketplace, "", "$"})', "[]"),
    ("a never-list's bad row is passed over", SELECTION, "cannot_be_read_whole",
     "listings/rule_sources.py", "    if problems:\n", "    if False:\n"),
    ("an old webhook is accepted", REGISTER, "old_delivery",
     "webhooks/signature.py", "> TOLERANCE_SECONDS:", "> 10**9:"),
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

    @property
    def arguments(self):
        """Some tests count as service tests only because they are slow."""
        return [self.tests, "-k", "not postgres"]


MUTATIONS = [*(Mutation(what, MODEL, *rest) for what, *rest in COSTLY), *(Mutation(*each) for each in OTHERS)]


def catchers(pool, cache, mutations, only_the_likeliest):
    """Return the test that caught each mutation, or None."""
    found, running = {}, {}
    for each in mutations:
        results = Results(each.likeliest, only_the_likeliest)
        running[each] = pool.submit(run_tests, each.arguments, results, cache, {each.path: each.source()})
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
    parser.add_argument("words", nargs="*", help=f"Try only the mutations that have any of these, such as {MODEL}")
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
    caught, costly = {each for each in chosen if found[each] in sound}, {each for each in chosen if each.tests == MODEL}
    print(
        f"{len(caught)} of {len(chosen)} were caught, in {time.monotonic() - started:.0f} s. The model alone caught "
        f"{len(caught & costly)} of the {len(costly)} that oversell or pay twice."
    )
    return len(caught) < len(chosen)


if __name__ == "__main__":
    sys.exit(main())
