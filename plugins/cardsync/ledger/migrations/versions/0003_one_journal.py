"""One journal for restores, and snapshots that are never rebuilt. ledger/conversion.py converts the files."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    _add_journal_marks()
    _add_cards_to_holds()
    _stop_rebuilding_snapshots()
    _mark_priced_snapshots_unusable()
    _keep_snapshots_without_a_file_record()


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
