"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TIME = sa.DateTime(timezone=True)
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "cardsync_accounts",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("vendor", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("key_digest", sa.Text, nullable=False),
        sa.Column("vendor_account", sa.Text),
        sa.Column("verified_run", sa.Text),
        sa.Column("bound_at", TIME, nullable=False),
        sa.Column("orders_read_to", TIME),
        sa.Column("catalog_read_at", TIME),
        sa.Column("retired_at", TIME),
        sa.Column("adjusted_revision", sa.BigInteger, nullable=False),
        sa.Column("events_revision", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account"),
    )
    op.create_table(
        "cardsync_adjustments",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("sku", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("change", sa.BigInteger, nullable=False),
        sa.Column("happened_at", TIME, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("written", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("account", "order_id", "sku", "reason"),
    )
    op.create_index("cardsync_adjustments_unwritten", "cardsync_adjustments", ["account", "written"])
    op.create_table(
        "cardsync_alerts",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("sent_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("account", "subject"),
    )
    op.create_table(
        "cardsync_attempts",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("command_id", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("sent_at", TIME, nullable=False),
        sa.Column("status", sa.Integer),
        sa.Column("code", sa.Text),
        sa.Column("correlation_id", sa.Text),
        sa.Column("detail", sa.Text),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("cardsync_attempts_by_command", "cardsync_attempts", ["account", "command_id"])
    op.create_table(
        "cardsync_baselines",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("plan_id", sa.Text, nullable=False),
        sa.Column("folded", sa.Boolean, nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False),
        sa.Column("orders_revision", sa.BigInteger, nullable=False),
        sa.Column("as_of", TIME, nullable=False),
        sa.Column("snapshot_at", TIME, nullable=False),
        sa.Column("snapshot_read_at", TIME, nullable=False),
        sa.Column("first_snapshot_at", TIME, nullable=False),
        sa.Column("first_sync_at", TIME, nullable=False),
        sa.Column("audited_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("account"),
    )
    op.create_table(
        "cardsync_budgets",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("state", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("account", "name"),
    )
    op.create_table(
        "cardsync_catalog",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("item_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("price_cents", sa.BigInteger),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("read_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("account", "kind", "item_id"),
    )
    op.create_table(
        "cardsync_commands",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("command_id", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text),
        sa.Column("effect", sa.Text),
        sa.Column("body", sa.JSON),
        sa.Column("request", sa.JSON),
        sa.Column("receipt", sa.JSON),
        sa.Column("amount_cents", sa.BigInteger),
        sa.Column("generation", sa.BigInteger, nullable=False),
        sa.Column("key_free", sa.Boolean, nullable=False),
        sa.Column("under_review", sa.Boolean, nullable=False),
        sa.Column("vouched", sa.Boolean, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("first_sent_at", TIME),
        sa.Column("not_before", TIME),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("account", "command_id", name="cardsync_commands_by_id"),
    )
    op.create_index("cardsync_commands_by_order", "cardsync_commands", ["account", "order_id"])
    op.create_index("cardsync_commands_by_state", "cardsync_commands", ["account", "state"])
    op.create_table(
        "cardsync_decisions",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("decision", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("decided_by", sa.Text, nullable=False),
        sa.Column("decided_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "cardsync_findings",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("sku", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("opened_at", TIME, nullable=False),
        sa.Column("closed_at", TIME),
        sa.Column("dismissed_at", TIME),
        sa.PrimaryKeyConstraint("account", "kind", "subject", "sku"),
    )
    op.create_index("cardsync_findings_open", "cardsync_findings", ["account", "closed_at", "kind"])
    op.create_table(
        "cardsync_holds",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("sku", sa.Text, nullable=False),
        sa.Column("stock_before", sa.BigInteger),
        sa.Column("moved_at", TIME),
        sa.Column("released_at", TIME),
        sa.PrimaryKeyConstraint("account", "order_id", "sku"),
    )
    op.create_index("cardsync_holds_open", "cardsync_holds", ["account", "released_at"])
    op.create_table(
        "cardsync_leases",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("holder", sa.Text, nullable=False),
        sa.Column("expires_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("account", "name"),
    )
    op.create_table(
        "cardsync_order_events",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("account", "order_id", "event_id"),
    )
    op.create_table(
        "cardsync_order_lines",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("line", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("sku", sa.Text, nullable=False),
        sa.Column("quantity", sa.BigInteger, nullable=False),
        sa.Column("price_cents", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", "order_id", "line"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "cardsync_orders",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("order_id", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("currency", sa.Text, nullable=False),
        sa.Column("total_cents", sa.BigInteger, nullable=False),
        sa.Column("refunded_cents", sa.BigInteger, nullable=False),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("updated_at", TIME, nullable=False),
        sa.Column("shipped_at", TIME),
        sa.Column("kind", sa.Text),
        sa.Column("reference", sa.Text),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("account", "order_id"),
    )
    op.create_index(
        "cardsync_orders_by_reference",
        "cardsync_orders",
        ["account", "reference"],
        sqlite_where=sa.text("reference IS NOT NULL"),
        postgresql_where=sa.text("reference IS NOT NULL"),
    )
    op.create_index("cardsync_orders_by_revision", "cardsync_orders", ["account", "revision"])
    op.create_table(
        "cardsync_plans",
        sa.Column("plan_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("origin_id", sa.Text, nullable=False),
        sa.Column("snapshot_id", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("path", sa.Text),
        sa.Column("base_path", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("orders_problem", sa.Text),
        sa.Column("audit", sa.Boolean, nullable=False),
        sa.Column("allow_mass_change", sa.Boolean, nullable=False),
        sa.Column("as_of", TIME, nullable=False),
        sa.Column("made_at", TIME, nullable=False),
        sa.Column("started_at", TIME),
        sa.Column("finished_at", TIME),
        sa.Column("baseline_version", sa.BigInteger, nullable=False),
        sa.Column("since_revision", sa.BigInteger, nullable=False),
        sa.Column("orders_revision", sa.BigInteger, nullable=False),
        sa.Column("acknowledged", sa.BigInteger, nullable=False),
        sa.Column("added", sa.BigInteger, nullable=False),
        sa.Column("changed", sa.BigInteger, nullable=False),
        sa.Column("removed", sa.BigInteger, nullable=False),
        sa.Column("listings", sa.BigInteger, nullable=False),
        sa.Column("held", sa.BigInteger, nullable=False),
        sa.Column("unknown", sa.BigInteger, nullable=False),
        sa.Column("unknown_skus", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("plan_id"),
    )
    op.create_index("cardsync_plans_by_time", "cardsync_plans", ["account", "made_at"])
    op.create_table(
        "cardsync_runs",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("workflow", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.Column("finished_at", TIME, nullable=False),
        sa.PrimaryKeyConstraint("account", "workflow", "run_id"),
    )
    op.create_table(
        "cardsync_snapshots",
        sa.Column("snapshot_id", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("origin", sa.Text, nullable=False),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("rejected_path", sa.Text),
        sa.Column("taken_at", TIME, nullable=False),
        sa.Column("read_at", TIME, nullable=False),
        sa.Column("row_count", sa.BigInteger, nullable=False),
        sa.Column("in_stock", sa.BigInteger, nullable=False),
        sa.Column("rejected", sa.BigInteger, nullable=False),
        sa.Column("accepted", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("snapshot_id"),
    )
    op.create_table(
        "cardsync_unapplied",
        sa.Column("plan_id", sa.Text, nullable=False),
        sa.Column("sku", sa.Text, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("plan_id", "sku"),
    )
    op.create_table(
        "cardsync_walks",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("since", TIME),
        sa.Column("until", TIME),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("cursor", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("account", "name"),
    )
    op.create_table(
        "cardsync_webhook_events",
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        sa.Column("type", sa.Text),
        sa.Column("order_id", sa.Text),
        sa.Column("received_at", TIME, nullable=False),
        sa.Column("handled_at", TIME),
        sa.PrimaryKeyConstraint("account", "event_id"),
    )
