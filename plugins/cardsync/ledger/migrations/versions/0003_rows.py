"""The names that a match is checked by: the marketplace's for a product, and the store's for a row."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("cardsync_products", sa.Column("name", sa.Text()))
    op.add_column("cardsync_products", sa.Column("looked_up_at", sa.DateTime(timezone=True)))
    op.add_column("cardsync_matches", sa.Column("name", sa.Text()))
