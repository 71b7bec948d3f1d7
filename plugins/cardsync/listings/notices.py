"""What a plan for every listing has found out: limits for later plans, and findings and notes for people."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from cardsync.accounts.job import Job
from cardsync.ledger.stores import Stores
from cardsync.ledger.stores.findings import Finding, Kind
from cardsync.ledger.stores.limits import Cause, Limit
from cardsync.listings import price_cuts
from cardsync.listings.audit import Listed
from cardsync.listings.cards import Cards
from cardsync.listings.drafts import Draft, Options
from cardsync.listings.facts import STOPS
from cardsync.listings.mistakes import inexact_overrides
from cardsync.listings.offer import likely_mistakes
from cardsync.listings.outcome import update_rejections
from cardsync.listings.target import Target
from cardsync.listings.trial import trial_size
from cardsync.stock.freshness import stale_export
from cardsync.stock.questions import already_open_orders
from cardsync.stock.skus import among
from cardsync.stock.tracking import selling_accounts
from cardsync.vendors.client import Client

_NAMED = 100
_NAMED_IN_A_FINDING = 10
# A shop that sets its rate by hand each month is never asked.
_RATE_IS_OLD_AFTER = timedelta(days=35)


def store_limits_and_findings(job: Job[Client], draft: Draft, options: Options) -> Draft:
    """Store what the draft has found out, unless the run is dry, and return it with its notes."""
    listed = draft.listed
    assert listed
    now = job.clock.now()
    about_stock: list[Finding] = []
    about_price_files: list[Finding] = []
    notes = [*draft.notes, *listed.notes()]
    target = draft.target
    if target:
        about_stock = [*target.available.findings(), *stale_export(job.account, target.snapshot)]
        about_price_files = list(_of_price_files(target, now))
        notes += likely_mistakes(target.available.rows, target.rules)
    about_prices = [price_cuts.finding_of(cut) for cut in draft.steep_cuts]
    notes += [f"{each.sku or each.subject}: {each.detail}" for each in [*about_stock, *about_prices][:_NAMED]]
    size = trial_size(job.account, job.stores) if options.dry_run else None
    if size:
        notes.append(f"This is the plan for every listing. Until the trial ends, a sync writes only {size:,}.")
    draft = replace(draft, notes=notes)
    if options.dry_run:
        return draft

    with job.write():
        _note_what_is_listed(job, listed)
        if target:
            job.stores.limits.replace(STOPS, draft.facts.with_cause(*STOPS))
        if target and not draft.verdict.violations:
            job.stores.findings.replace([Kind.SKU_CHANGED, Kind.STALE_EXPORT], about_stock, now)
        # Under a limit on all listings, the plan doesn't show which writes are still wanted.
        if draft.facts.for_all:
            return draft
        job.stores.limits.replace([Cause.STEEP_CUT], draft.steep_cuts)
        job.stores.findings.replace([Kind.PRICE_DROP], about_prices, now)
        job.stores.findings.replace([Kind.PRICE_FILE], about_price_files, now)
        _lift_unwanted_rejections(job, draft)
        used = _lift_used_approvals(job, draft)
    return replace(draft, facts=draft.facts.less(used))


def already_open_notes(job: Job[Client]) -> list[str]:
    notes = []
    for name in selling_accounts(job):
        found = already_open_orders(Stores(job.ledger, name))
        if found:
            notes.append(
                f"{name} has orders that were open before cardsync, and that the till may have booked already: "
                f"{', '.join(found[:_NAMED])}. Their cards are held until someone says which, "
                "under Findings on the cardsync page, after the first real sync."
            )
    return notes


def _of_price_files(target: Target, now: datetime) -> Iterator[Finding]:
    """The files that can be read, and so fail no run, but that cost the shop money until a person looks."""
    rules = target.rules
    if rules.rate_dated_at and now - rules.rate_dated_at > _RATE_IS_OLD_AFTER:
        detail = (
            f"Its file is dated {rules.rate_dated_at:%Y-%m-%d}, and prices still go by its rate of "
            f"{rules.exchange_rate}. Check that whatever writes it still runs. If the rate is right, dismiss this."
        )
        yield Finding(Kind.PRICE_FILE, "pricing.exchange_rate", detail)

    overrides = rules.price_list.overrides
    if overrides and (detail := inexact_overrides(Cards(target.available.rows), overrides)):
        yield Finding(Kind.PRICE_FILE, "pricing.overrides", detail)


def _lift_used_approvals(job: Job[Client], draft: Draft) -> list[Limit]:
    """An approval lasts until its price is listed, so that it can't pass the same slip another day."""
    assert draft.wanted is not None
    approvals = draft.facts.with_cause(Cause.APPROVED_CUT)
    still_to_cut = set(draft.wanted["sku"][price_cuts.is_steep_cut(draft.wanted)].tolist())
    used = [approval for approval in approvals if approval.listing not in still_to_cut]
    job.stores.limits.lift(used)
    return used


def _lift_unwanted_rejections(job: Job[Client], draft: Draft) -> None:
    assert draft.wanted is not None
    names = draft.wanted["sku"]
    rejected = job.stores.limits.with_cause(Cause.REJECTED)
    still_wanted = set(names[among(names, [limit.listing for limit in rejected])].tolist())
    unwanted = [limit for limit in rejected if limit.listing not in still_wanted]
    update_rejections(job, lifted=unwanted)


def _note_what_is_listed(job: Job[Client], listed: Listed) -> None:
    now = job.clock.now()
    limits = job.stores.limits
    findings = job.stores.findings
    limits.lift([limit for limit in limits.with_cause(Cause.MOVED) if not limit.is_in_force(now)])
    limits.add(listed.moved)
    if listed.was_audited:
        findings.replace([Kind.MALFORMED_LISTING], listed.findings(), now)

    # One finding names them all. Once dismissed, it stays so until an audit meets another such listing.
    left_alone = listed.known["sku"][~listed.known["managed"]].sort_values().tolist()
    if not left_alone:
        findings.replace([Kind.LEFT_ALONE], [], now)
    elif listed.has_unseen or not findings.dismissed(Kind.LEFT_ALONE):
        findings.open([_left_alone(job, left_alone)], now)


def _left_alone(job: Job[Client], names: list[str]) -> Finding:
    catalog = job.marketplace.catalog
    named = ", ".join((catalog and catalog.describe(name)) or name for name in names[:_NAMED_IN_A_FINDING])
    more = f" and {len(names) - _NAMED_IN_A_FINDING:,} more" if len(names) > _NAMED_IN_A_FINDING else ""
    detail = (
        f"On sale at {job.client.title}, but tied to no row of the inventory: {named}{more}. cardsync doesn't take "
        "these off when they sell elsewhere. If you have the card, give it a row with that "
        f"{'`tcgplayer_sku`' if catalog else 'SKU'}. If you don't, remove the listing there and sync with Full "
        "resync, or set `listings.remove_unknown` to remove them all. If you list these by hand, dismiss this."
    )
    return Finding(Kind.LEFT_ALONE, "listings", detail)
