"""The ledger's tables. docs/tables.md describes them for people who query them."""

from typing import Any

import sqlalchemy as sa

from cardsync.ledger.columns import Count, Json, Serial, Spans, Text, Time

metadata = sa.MetaData()


def _table(name: str, *parts: Any, **options: Any) -> sa.Table:
    return sa.Table(f"cardsync_{name}", metadata, *parts, **options)


def _keys(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, Text, primary_key=True) for name in names]


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _units(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, Count, default=0) for name in names]


def _only_where(condition: str) -> dict[str, Any]:
    """The options of an index that has only these rows."""
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


# Accounts and their workers

accounts = _table(
    "accounts",
    *_keys("account"),
    *_required(Text, "vendor", "host", "key_digest"),
    *_optional(Text, "vendor_account", "verified_run"),
    *_required(Time, "bound_at"),
    *_optional(Time, "orders_read_to", "catalog_read_at", "retired_at"),
    *_required(Count, "adjusted_revision", "events_revision"),
    *_optional(Text, "inventory", "stock_drops"),
    *_optional(Time, "tracked_from"),
    *_optional(Count, "reviewed_revision"),
    *_optional(Text, "journal_mark", "files_format"),
    *_optional(Time, "orders_due_at"),
    *_optional(Text, "tables_mark"),
    *_optional(Count, "ended_trial"),
    *_optional(Time, "trial_ended_at"),
)

leases = _table("leases", *_keys("account", "name"), *_required(Text, "holder"), *_required(Time, "expires_at"))

rate_limits = _table("rate_limits", *_keys("account", "name"), *_required(Json, "state"))

runs = _table(
    "runs",
    *_keys("account", "workflow", "run_id"),
    *_required(Text, "state", "message"),
    *_required(Time, "finished_at"),
    *_optional(Text, "task_id", "dry_run_state"),
    *_optional(Json, "earlier_failures"),
    sa.Index("cardsync_runs_by_time", "account", "workflow", "finished_at"),
)

watchers = _table(
    "watchers",
    *_keys("account"),
    *_required(Text, "run_id"),
    *_required(Time, "beat_at"),
    *_optional(Time, "behind_since"),
    *_optional(Count, "lag_ms"),
    *_optional(Text, "problem"),
)

alerts = _table("alerts", *_keys("account", "subject"), *_required(Time, "sent_at"))

settings = _table("settings", *_keys("account"), *_required(Text, "text"), *_required(Time, "kept_at"))

decisions = _table(
    "decisions",
    sa.Column("number", Serial, primary_key=True),
    *_required(Text, "account", "decision", "subject", "decided_by"),
    *_required(Time, "decided_at"),
)

# Stock

snapshots = _table(
    "snapshots",
    *_keys("snapshot_id"),
    *_required(Text, "account", "path", "origin", "format"),
    *_optional(Text, "rejected_path"),
    *_required(Time, "taken_at", "read_at"),
    *_required(Count, "row_count", "in_stock", "rejected"),
    *_required(sa.Boolean, "accepted"),
    *_optional(Text, "inventory", "currency"),
    *_optional(Time, "first_seen_at"),
    *_optional(sa.Boolean, "cut_short"),
    # Only people's queries read this.
    sa.Column("priced", sa.Boolean, default=False),
    *_optional(Time, "thinned_at"),
    *_optional(Text, "unusable"),
    *_optional(Time, "read_whole_at", "checked_to"),
    *_optional(Spans, "source_times"),
    sa.Index("cardsync_snapshots_by_time", "account", "taken_at", "read_at"),
    sa.Index("cardsync_snapshots_by_file", "path"),
)

snapshot_files = _table(
    "snapshot_files",
    *_keys("path"),
    *_required(Text, "account", "inventory", "state"),
    *_required(Time, "taken_at", "stored_at", "keep_until", "usable_until"),
    *_optional(Count, "number"),
    sa.Index("cardsync_snapshot_files_by_state", "inventory", "state"),
    sa.Index("cardsync_snapshot_files_by_number", "inventory", "number"),
)

exports = _table(
    "exports",
    *_keys("account", "digest"),
    *_required(Time, "first_seen_at", "last_seen_at"),
    *_optional(Time, "made_after"),
)

bulk_reads = _table(
    "bulk_reads",
    *_keys("account", "run_id"),
    *_required(Text, "origin"),
    *_optional(Text, "operation_id"),
    *_required(Time, "started_at"),
)

holds = _table(
    "holds",
    *_keys("account", "order_id", "sku"),
    *_optional(Count, "stock_before"),
    *_optional(Time, "moved_at", "released_at"),
    *_required(Text, "order_status"),
    *_required(sa.Boolean, "has_shipped"),
    *_required(Count, "stock_revision"),
    *_optional(Count, "waiting_units"),
    *_optional(Text, "card_before"),
    *_units("ordered", "to_ship", "shipped", "gone", "in_doubt", "short"),
    *_optional(Count, "servable"),
    *_optional(Time, "short_since"),
    *_units("edited_off"),
    sa.Index("cardsync_holds_open", "account", "released_at", "waiting_units"),
    sa.Index("cardsync_holds_by_revision", "stock_revision"),
    sa.Index("cardsync_holds_to_ship", "account", "to_ship", **_only_where("to_ship > 0")),
    sa.Index("cardsync_holds_in_doubt", "account", "in_doubt", **_only_where("in_doubt > 0")),
)

adjustments = _table(
    "adjustments",
    *_keys("account", "order_id", "sku"),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    *_required(Text, "reason"),
    *_required(Count, "change", "stock_revision"),
    *_required(Time, "happened_at"),
    *_required(sa.Boolean, "due"),
    *_optional(Text, "path", "booked_by"),
    *_optional(Time, "issued_at", "booked_at"),
    *_optional(Text, "command_id"),
    sa.Index("cardsync_adjustments_by_file", "account", "path"),
)

till_files = _table(
    "till_files",
    *_keys("account", "path"),
    *_required(Time, "created_at"),
    *_required(Count, "row_count"),
    *_required(sa.Boolean, "written", "tracked"),
    *_optional(Time, "imported_at"),
    *_optional(Text, "claimed_by"),
)

import_files = _table(
    "import_files",
    *_keys("name"),
    *_required(Text, "account", "inventory", "state"),
    *_required(Time, "made_at"),
    *_optional(Time, "settled_at"),
    *_required(Count, "row_count"),
    *_required(Json, "file"),
)

restocks = _table(
    "restocks",
    *_keys("account", "order_id"),
    *_required(Json, "returned"),
    *_required(Time, "decided_at"),
    *_optional(Json, "kept_out"),
)

reserves = _table(
    "reserves",
    *_keys("account", "order_id", "sku"),
    *_required(Text, "journal_key"),
    *_required(sa.Boolean, "is_open"),
    *_required(Json, "state"),
    sa.Index("cardsync_reserves_open", "account", "is_open"),
)

# Listings

plans = _table(
    "plans",
    *_keys("plan_id"),
    *_required(Text, "account", "run_id", "origin_id", "snapshot_id", "state"),
    *_optional(Text, "path", "base_path", "reason"),
    *_required(sa.Boolean, "audit", "allow_mass_change"),
    *_required(Time, "as_of", "made_at"),
    *_optional(Time, "started_at", "finished_at"),
    *_required(Count, "baseline_version", "stock_revision", "acknowledged"),
    *_required(Count, "added", "changed", "removed", "listings", "held", "unknown"),
    *_required(Json, "unknown_skus"),
    *_optional(Text, "superseded_because", "failure", "exchange_rate"),
    *_optional(Json, "risks", "notes"),
    *_optional(Count, "unmatched"),
    *_optional(sa.Boolean, "watched", "indexed", "whole"),
    *_optional(Json, "limits"),
    *_optional(Text, "made_against"),
    sa.Index("cardsync_plans_by_time", "account", "made_at"),
    sa.Index("cardsync_plans_by_run", "account", "run_id"),
    sa.Index("cardsync_plans_by_end", "account", "indexed", "finished_at"),
)

plan_index = _table(
    "plan_index",
    *_keys("account", "sku", "plan_id"),
    *_required(Count, "old_price_cents", "price_cents"),
    sqlite_with_rowid=False,
)

unapplied = _table(
    "unapplied",
    *_keys("plan_id", "sku"),
    *_required(Text, "account", "status", "reason"),
    *_optional(Text, "correlation_id"),
    *_optional(Count, "live_quantity"),
)

baselines = _table(
    "baselines",
    *_keys("account"),
    *_required(Text, "path", "plan_id"),
    *_required(Count, "version", "stock_revision"),
    *_required(Time, "as_of", "snapshot_at", "snapshot_read_at", "first_snapshot_at", "first_sync_at", "audited_at"),
    *_optional(Text, "snapshot_id"),
    *_optional(Json, "unsaved_plans", "limits"),
    *_optional(Time, "unanswered_at", "restored_at"),
)

limits = _table(
    "limits",
    *_keys("account", "cause", "listing", "subject"),
    *_required(Text, "reason"),
    *_optional(Count, "most", "price_cents"),
    *_optional(Time, "until"),
)

products = _table(
    "products",
    *_keys("account", "key"),
    *_required(Text, "listed_as", "first_sku"),
    *_required(Json, "card"),
    *_optional(Text, "product_id", "problem"),
    *_optional(Time, "refused_at"),
    *_optional(Text, "name"),
    *_optional(Time, "looked_up_at"),
    sa.Index("cardsync_products_by_name", "account", "listed_as"),
    sa.Index("cardsync_products_by_id", "account", "product_id"),
)

matches = _table(
    "matches",
    *_keys("account", "sku"),
    *_required(Text, "key"),
    *_required(sa.Boolean, "offered"),
    *_optional(Text, "name"),
    sa.Index("cardsync_matches_by_key", "account", "key"),
)

# Cards, for people

stock = _table(
    "stock",
    *_keys("inventory", "sku"),
    *_optional(Text, "game", "name", "set_name", "number", "condition", "finish", "language"),
    *_optional(Count, "quantity"),
    *_required(Count, "held"),
    *_optional(Count, "price_cents"),
    *_optional(Text, "currency"),
    *_optional(Time, "first_stocked_at", "last_fell_at"),
    *_required(Text, "words"),
    *_optional(Count, "digest"),
    sa.Index("cardsync_stock_by_words", "inventory", "words", "sku"),
    sqlite_with_rowid=False,
)

listings = _table(
    "listings",
    *_keys("account", "sku"),
    *_required(Text, "inventory"),
    *_required(Count, "quantity"),
    *_optional(Count, "price_cents"),
    *_required(Text, "currency"),
    *_optional(Text, "price_rule", "listed_as", "cause", "reason"),
    *_required(Count, "digest"),
    sqlite_with_rowid=False,
)

# Orders

orders = _table(
    "orders",
    *_keys("account", "order_id"),
    *_required(Text, "status", "currency"),
    *_required(Count, "total_cents", "refunded_cents"),
    *_required(Time, "created_at", "updated_at"),
    *_optional(Time, "shipped_at"),
    *_optional(Text, "kind", "reference"),
    *_required(Count, "revision"),
    *_optional(Count, "fee_cents", "net_cents", "refunded_unshipped_cents"),
    *_optional(Text, "label"),
    sa.Index("cardsync_orders_by_revision", "account", "revision"),
    sa.Index("cardsync_orders_by_reference", "account", "reference", **_only_where("reference IS NOT NULL")),
)

NAME_NEEDS_FOLDING = {
    "sqlite": sa.text("(length(CAST(name AS BLOB)) > length(name) OR instr(name, char(39)) > 0)"),
    "postgresql": sa.text("(octet_length(name) > length(name) OR strpos(name, chr(39)) > 0)"),
}
"""A card's name has a character outside ASCII, or an apostrophe. A query uses the index only if it says just this."""

order_lines = _table(
    "order_lines",
    *_keys("account", "order_id"),
    sa.Column("line", sa.Integer, primary_key=True, autoincrement=False),
    *_required(Text, "sku"),
    *_required(Count, "quantity", "price_cents"),
    *_optional(Text, "game", "name", "set_name", "number", "condition", "finish", "language"),
    *_units("to_ship", "shipped", "returned", "gone", "in_doubt"),
    sa.Index(
        "cardsync_order_lines_to_fold",
        "account",
        "name",
        sqlite_where=NAME_NEEDS_FOLDING["sqlite"],
        postgresql_where=NAME_NEEDS_FOLDING["postgresql"],
    ),
    sqlite_with_rowid=False,
)

order_events = _table(
    "order_events",
    *_keys("account", "order_id", "event_id"),
    *_required(Text, "type"),
    *_required(Time, "created_at"),
)

cursors = _table(
    "cursors",
    *_keys("account", "name"),
    *_optional(Time, "since", "until"),
    *_required(Time, "started_at"),
    *_required(Text, "cursor"),
)

findings = _table(
    "findings",
    *_keys("account", "kind", "subject", "sku"),
    *_required(Text, "detail"),
    *_required(Time, "opened_at"),
    *_optional(Time, "closed_at", "dismissed_at"),
    *_optional(Count, "revision"),
    sa.Index("cardsync_findings_open", "account", "closed_at", "kind"),
    sa.Index("cardsync_findings_by_revision", "account", "revision"),
)


# Commands

commands = _table(
    "commands",
    sa.Column("number", Serial, primary_key=True),
    *_required(Text, "account", "command_id", "action", "key", "fingerprint", "state", "detail", "run_id"),
    *_optional(Text, "order_id", "effect"),
    *_optional(Json, "body", "request", "receipt"),
    *_optional(Count, "amount_cents"),
    *_required(Count, "generation"),
    *_required(sa.Boolean, "key_free", "under_review", "confirmed_not_run"),
    *_required(Time, "created_at", "updated_at"),
    *_optional(Time, "first_sent_at", "not_before"),
    *_optional(Json, "restock", "order_seen"),
    sa.UniqueConstraint("account", "command_id", name="cardsync_commands_by_id"),
    sa.Index("cardsync_commands_by_state", "account", "state"),
    sa.Index("cardsync_commands_by_order", "account", "order_id"),
)

attempts = _table(
    "attempts",
    sa.Column("number", Serial, primary_key=True),
    *_required(Text, "account", "command_id", "key", "run_id"),
    *_required(Time, "sent_at"),
    *_optional(sa.Integer, "status"),
    *_optional(Text, "code", "correlation_id", "detail"),
    sa.Index("cardsync_attempts_by_command", "account", "command_id"),
)

# Catalogs and webhooks

catalog = _table(
    "catalog",
    *_keys("account", "kind", "item_id"),
    *_required(Text, "name"),
    *_optional(Count, "price_cents"),
    *_required(Json, "details"),
    *_required(Time, "read_at"),
)

webhook_events = _table(
    "webhook_events",
    *_keys("account", "event_id"),
    *_optional(Text, "type", "order_id"),
    *_required(Time, "received_at"),
    *_optional(Time, "handled_at"),
)
