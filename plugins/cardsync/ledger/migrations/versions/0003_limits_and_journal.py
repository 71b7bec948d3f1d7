"""Limits, one journal for restores, and snapshots that are never rebuilt. ledger/conversion.py converts the files."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_journal_marks()
    _add_cards_to_holds()
    _stop_rebuilding_snapshots()
    _mark_priced_snapshots_unusable()
    _keep_snapshots_without_a_file_record()
    _date_reads_of_shopify()
    _date_each_source()
    _add_names_to_matches()
    _add_last_good_settings()
    _add_limits()
    _add_import_files()
    _convert_baselines()
    _convert_plans()


def _add(table: str, **columns: Any) -> None:
    for name, kind in columns.items():
        op.add_column(f"cardsync_{table}", sa.Column(name, kind))


def _add_journal_marks() -> None:
    """Both stay null, so each account's files are converted and its journal is replayed."""
    _add("accounts", journal_mark=sa.Text(), files_format=sa.Text())


def _add_cards_to_holds() -> None:
    _add("holds", card_before=sa.Text())


def _stop_rebuilding_snapshots() -> None:
    op.drop_index("cardsync_snapshot_files_by_base", "cardsync_snapshot_files")
    with op.batch_alter_table("cardsync_snapshot_files") as table:
        table.drop_column("base_path")
        table.drop_column("changes")


def _mark_priced_snapshots_unusable() -> None:
    """Format 0001 stored an account's final prices, which a plan would mark up again."""
    _add("snapshots", unusable=sa.Text())
    op.execute("UPDATE cardsync_snapshots SET unusable = 'stored after pricing, by an earlier release' WHERE priced")


def _keep_snapshots_without_a_file_record() -> None:
    """The changes of format 0001 were never recorded, so its snapshots stay whole until they expire."""
    op.execute("""
        INSERT INTO cardsync_snapshot_files
            (path, account, inventory, state, taken_at, stored_at, keep_until, usable_until)
        SELECT path, min(account), min(inventory), 'kept', min(taken_at), min(read_at), min(read_at), min(taken_at)
        FROM cardsync_snapshots
        WHERE path NOT IN (SELECT path FROM cardsync_snapshot_files)
        GROUP BY path
    """)


def _date_reads_of_shopify() -> None:
    _add("snapshots", read_whole_at=TIME, checked_to=TIME)


def _date_each_source() -> None:
    _add("snapshots", source_times=sa.Text())
    _add("exports", made_after=TIME)
    op.execute("UPDATE cardsync_exports SET made_after = first_seen_at")


def _add_names_to_matches() -> None:
    _add("products", name=sa.Text(), looked_up_at=TIME)
    _add("matches", name=sa.Text())


def _add_import_files() -> None:
    _add("till_files", claimed_by=sa.Text())
    op.create_table(
        "cardsync_import_files",
        sa.Column("name", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("account", "inventory", "state")),
        sa.Column("made_at", TIME, nullable=False),
        sa.Column("settled_at", TIME),
        sa.Column("row_count", sa.BigInteger(), nullable=False),
        sa.Column("file", sa.JSON(), nullable=False),
    )


def _add_last_good_settings() -> None:
    op.create_table(
        "cardsync_settings",
        sa.Column("account", sa.Text(), primary_key=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("kept_at", TIME, nullable=False),
    )


def _add_limits() -> None:
    """Format 0002 kept these in its findings, and in the unapplied writes of its plans."""
    limits = op.create_table(
        "cardsync_limits",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("account", "cause", "listing", "subject")),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("most", sa.BigInteger()),
        sa.Column("price_cents", sa.BigInteger()),
        sa.Column("until", TIME),
    )
    _add("accounts", orders_due_at=TIME)
    db = op.get_bind()

    op.execute("""
        INSERT INTO cardsync_limits (account, cause, listing, subject, reason)
        SELECT account, 'unreadable_order', sku, subject, detail FROM cardsync_findings
        WHERE kind = 'malformed_order' AND closed_at IS NULL AND dismissed_at IS NULL
    """)
    op.execute("""
        INSERT INTO cardsync_limits (account, cause, listing, subject, reason, until)
        SELECT account, 'rejected', sku, '', detail, opened_at FROM cardsync_findings
        WHERE kind = 'write_rejected' AND closed_at IS NULL
    """)

    rows: dict[tuple[str, str, str], dict[str, object]] = {}
    price_drops = sa.text("""
        SELECT account, sku, subject, detail, dismissed_at FROM cardsync_findings
        WHERE kind = 'price_drop' AND closed_at IS NULL ORDER BY opened_at
    """)
    for account, sku, price, detail, dismissed_at in db.execute(price_drops):
        cause = "approved_cut" if dismissed_at else "steep_cut"
        rows[account, cause, sku] = {"reason": detail, "price_cents": int(Decimal(price.replace(",", "")) * 100)}

    moved = sa.text("""
        SELECT u.account, u.sku, u.live_quantity, u.reason, coalesce(p.finished_at, p.made_at) AS at
        FROM cardsync_unapplied AS u JOIN cardsync_plans AS p ON p.plan_id = u.plan_id
        WHERE u.live_quantity IS NOT NULL ORDER BY p.baseline_version
    """)
    for account, sku, quantity, reason, at in db.execute(moved.columns(at=TIME)):
        rows[account, "moved", sku] = {"reason": reason, "most": quantity, "until": at + timedelta(minutes=10)}

    for (account, cause, listing), fields in rows.items():
        db.execute(limits.insert().values(account=account, cause=cause, listing=listing, subject="", **fields))


def _convert_baselines() -> None:
    _add("baselines", snapshot_id=sa.Text(), unsaved_plans=sa.JSON(), limits=sa.JSON(), unanswered_at=TIME)
    op.execute("UPDATE cardsync_baselines SET unsaved_plans = '[]', limits = '[]'")
    # A snapshot of format 0001 has the listed prices, so nothing may be planned from it.
    op.execute("""
        UPDATE cardsync_baselines SET snapshot_id = (
            SELECT s.snapshot_id FROM cardsync_plans AS p JOIN cardsync_snapshots AS s ON s.snapshot_id = p.snapshot_id
            WHERE p.plan_id = cardsync_baselines.plan_id AND p.scope = 'all' AND s.accepted AND NOT s.priced
        )
    """)
    op.execute("""
        UPDATE cardsync_baselines SET unanswered_at = (
            SELECT started_at FROM cardsync_cursors AS c
            WHERE c.account = cardsync_baselines.account AND c.name = 'unanswered write'
        )
    """)
    op.execute("DELETE FROM cardsync_cursors WHERE name = 'unanswered write'")

    # A push that never ended has answers that the baseline's file lacks.
    db = op.get_bind()
    baselines = sa.table(
        "cardsync_baselines", sa.column("account"), sa.column("unsaved_plans", sa.JSON()), sa.column("stock_revision")
    )
    unsaved = sa.text("""
        SELECT b.account, b.plan_id, p.since_revision
        FROM cardsync_baselines AS b JOIN cardsync_plans AS p ON p.plan_id = b.plan_id WHERE NOT b.includes_plan
    """)
    for account, plan_id, since_revision in db.execute(unsaved).all():
        its_row = baselines.update().where(baselines.c.account == account)
        db.execute(its_row.values(unsaved_plans=[plan_id], stock_revision=since_revision))
    op.drop_column("cardsync_baselines", "includes_plan")


def _convert_plans() -> None:
    _add("plans", whole=sa.Boolean(), limits=sa.JSON(), made_against=sa.Text())
    op.execute("""
        UPDATE cardsync_plans SET limits = '[]', made_against = '',
            whole = NOT watched AND (scope = 'all' OR orders_problem IS NOT NULL)
    """)
    db = op.get_bind()
    plans = sa.table("cardsync_plans", sa.column("plan_id"), sa.column("limits", sa.JSON()))
    limited = sa.text("SELECT plan_id, orders_problem FROM cardsync_plans WHERE orders_problem IS NOT NULL")
    for plan_id, problem in db.execute(limited).all():
        db.execute(plans.update().where(plans.c.plan_id == plan_id).values(limits=[problem]))
    # Its rows lack what a push now needs. What it had sent stays known, and the next run plans the rest.
    op.execute("""
        UPDATE cardsync_plans
        SET state = 'superseded', finished_at = started_at, superseded_because = 'cardsync was upgraded meanwhile.'
        WHERE state = 'pushing'
    """)
    for column in ("scope", "orders_problem", "follows", "since_revision"):
        op.drop_column("cardsync_plans", column)
