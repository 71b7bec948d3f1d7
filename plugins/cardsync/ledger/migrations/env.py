"""Alembic's entry point. `schema.upgrade` passes in a connection that holds the schema lock."""

from alembic import context

from cardsync.ledger.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
