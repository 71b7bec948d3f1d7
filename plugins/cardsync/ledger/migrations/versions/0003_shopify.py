"""A snapshot of Shopify says how far it is known to be complete."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("read_whole_at", "checked_to"):
        op.add_column("cardsync_snapshots", sa.Column(name, sa.DateTime(timezone=True)))
