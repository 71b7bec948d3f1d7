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
    _give_lines_a_state()
    _name_what_answers_kept_out()
    _add_reserves()
    _add_names_to_matches()
    _add_last_good_settings()
    _add_limits()
    _add_import_files()
    _add_labels_to_orders()
    _index_names_to_fold()
    _add_card_tables()
    _add_ends_of_trials()
    _take_refunds_off_net_amounts()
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


def _give_lines_a_state() -> None:
    """Each line gets the state that its order's status implies. Orders of which more is known are followed again."""
    count = sa.BigInteger()
    _add("commands", order_seen=sa.JSON())
    _add("restocks", kept_out=sa.JSON())
    _add("orders", refunded_unshipped_cents=count)
    _add("order_lines", to_ship=count, shipped=count, returned=count, gone=count, in_doubt=count)
    _add("holds", ordered=count, to_ship=count, shipped=count, gone=count, in_doubt=count, short=count, servable=count)
    _add("holds", short_since=TIME, edited_off=count)

    def exists(table: str, beside: str, condition: str, key: str = "order_id") -> str:
        same_order = f"its.account = cardsync_{beside}.account AND its.{key} = cardsync_{beside}.order_id"
        return f"EXISTS (SELECT 1 FROM cardsync_{table} AS its WHERE {same_order} AND {condition})"

    ended = "IN ('cancelled', 'refunded')"

    # Format 0002 remembered a refund before shipping only by its question.
    asked = exists("findings", "orders", "its.kind = 'restock_undecided' AND its.closed_at IS NULL", "subject")
    op.execute(f"""
        UPDATE cardsync_orders
        SET refunded_unshipped_cents = CASE WHEN shipped_at IS NULL OR {asked} THEN refunded_cents ELSE 0 END
    """)

    has_shipped = "(its.shipped_at IS NOT NULL OR its.status IN ('shipped', 'delivered'))"
    states = {
        "shipped": has_shipped,
        "returned": f"NOT {has_shipped} AND its.status = 'cancelled'",
        "gone": f"NOT {has_shipped} AND its.status = 'refunded'",
        "to_ship": f"NOT {has_shipped} AND its.status NOT {ended}",
    }
    columns = [
        f"{name} = CASE WHEN {exists('orders', 'order_lines', condition)} THEN quantity ELSE 0 END"
        for name, condition in states.items()
    ]
    op.execute(f"UPDATE cardsync_order_lines SET in_doubt = 0, {', '.join(columns)}")

    op.execute("""
        UPDATE cardsync_holds SET ordered = (
            SELECT -sum(a.change) FROM cardsync_adjustments AS a
            WHERE (a.account, a.order_id, a.sku) = (cardsync_holds.account, cardsync_holds.order_id, cardsync_holds.sku)
        )
    """)
    # Where an oversold order has been dealt with, Shopify's count may have been corrected by hand.
    written_back = exists("adjustments", "holds", "its.command_id IS NOT NULL")
    stands = f"its.dismissed_at IS NULL AND (its.closed_at IS NULL OR NOT {written_back})"
    oversold = "its.kind = 'oversold' AND its.sku = cardsync_holds.sku"
    op.execute(f"""
        UPDATE cardsync_holds SET
            to_ship = CASE WHEN NOT has_shipped AND order_status NOT {ended} THEN ordered ELSE 0 END,
            shipped = CASE WHEN has_shipped THEN ordered ELSE 0 END,
            gone = CASE WHEN NOT has_shipped AND order_status {ended} THEN ordered ELSE 0 END,
            in_doubt = 0,
            edited_off = 0,
            short = CASE WHEN {exists("findings", "holds", f"{oversold} AND {stands}", "subject")}
                THEN ordered ELSE 0 END,
            servable = CASE WHEN {exists("findings", "holds", oversold, "subject")} THEN 0 END,
            short_since = (
                SELECT its.opened_at FROM cardsync_findings AS its
                WHERE its.account = cardsync_holds.account AND its.subject = cardsync_holds.order_id AND {oversold}
            )
    """)
    for units in ("to_ship", "in_doubt"):
        has_some = sa.text(f"{units} > 0")
        only_those: dict[str, Any] = {"sqlite_where": has_some, "postgresql_where": has_some}
        op.create_index(f"cardsync_holds_{units}", "cardsync_holds", ["account", units], **only_those)

    spoken_of = f"{exists('commands', 'orders', 'its.restock IS NOT NULL')} OR {exists('restocks', 'orders', 'true')}"
    op.execute(f"""
        UPDATE cardsync_orders
        SET revision = (SELECT max(o.revision) + 1 FROM cardsync_orders AS o WHERE o.account = cardsync_orders.account)
        WHERE {asked} OR {spoken_of}
    """)


def _name_what_answers_kept_out() -> None:
    """An answer about an order that had ended kept out all that it didn't return."""
    db = op.get_bind()
    kept_out: dict[tuple[str, str], dict[str, int]] = {}
    still_taken = sa.text("""
        SELECT h.account, h.order_id, h.sku, h.ordered
        FROM cardsync_restocks AS r JOIN cardsync_holds AS h ON h.account = r.account AND h.order_id = r.order_id
        WHERE h.order_status IN ('cancelled', 'refunded') AND h.ordered > 0
    """)
    for account, order_id, sku, units in db.execute(still_taken):
        kept_out.setdefault((account, order_id), {})[sku] = units
    restocks = sa.table(
        "cardsync_restocks", sa.column("account"), sa.column("order_id"), sa.column("kept_out", sa.JSON())
    )
    for (account, order_id), units in kept_out.items():
        db.execute(restocks.update().filter_by(account=account, order_id=order_id).values(kept_out=units))


def _add_reserves() -> None:
    op.create_table(
        "cardsync_reserves",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("account", "order_id", "sku")),
        sa.Column("journal_key", sa.Text(), nullable=False),
        sa.Column("is_open", sa.Boolean(), nullable=False),
        sa.Column("state", sa.JSON(), nullable=False),
    )
    op.create_index("cardsync_reserves_open", "cardsync_reserves", ["account", "is_open"])


def _add_names_to_matches() -> None:
    _add("products", name=sa.Text(), looked_up_at=TIME)
    _add("matches", name=sa.Text())


def _add_labels_to_orders() -> None:
    _add("orders", label=sa.Text())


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


def _add_ends_of_trials() -> None:
    _add("accounts", ended_trial=sa.BigInteger(), trial_ended_at=TIME)


def _index_names_to_fold() -> None:
    op.create_index(
        "cardsync_order_lines_to_fold",
        "cardsync_order_lines",
        ["account", "name"],
        sqlite_where=sa.text("(length(CAST(name AS BLOB)) > length(name) OR instr(name, char(39)) > 0)"),
        postgresql_where=sa.text("(octet_length(name) > length(name) OR strpos(name, chr(39)) > 0)"),
    )


def _add_card_tables() -> None:
    """The next sync fills them."""
    _add("accounts", tables_mark=sa.Text())
    card = ("game", "name", "set_name", "number", "condition", "finish", "language")
    op.create_table(
        "cardsync_stock",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("inventory", "sku")),
        *(sa.Column(name, sa.Text()) for name in card),
        sa.Column("quantity", sa.BigInteger()),
        sa.Column("held", sa.BigInteger(), nullable=False),
        sa.Column("price_cents", sa.BigInteger()),
        sa.Column("currency", sa.Text()),
        *(sa.Column(name, TIME) for name in ("first_stocked_at", "last_fell_at")),
        sa.Column("words", sa.Text(), nullable=False),
        sa.Column("digest", sa.BigInteger()),
        sqlite_with_rowid=False,
    )
    op.create_index("cardsync_stock_by_words", "cardsync_stock", ["inventory", "words", "sku"])
    op.create_table(
        "cardsync_listings",
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("account", "sku")),
        sa.Column("inventory", sa.Text(), nullable=False),
        sa.Column("quantity", sa.BigInteger(), nullable=False),
        sa.Column("price_cents", sa.BigInteger()),
        sa.Column("currency", sa.Text(), nullable=False),
        *(sa.Column(name, sa.Text()) for name in ("price_rule", "listed_as", "cause", "reason")),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sqlite_with_rowid=False,
    )


def _take_refunds_off_net_amounts() -> None:
    """A new revision would make every reader of orders go through these again, so they keep theirs."""
    op.execute("UPDATE cardsync_orders SET net_cents = 0 WHERE net_cents > 0 AND refunded_cents >= total_cents")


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
    _add("baselines", snapshot_id=sa.Text(), unsaved_plans=sa.JSON(), limits=sa.JSON())
    _add("baselines", unanswered_at=TIME, restored_at=TIME)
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
