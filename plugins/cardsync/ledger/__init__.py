"""Everything that cardsync remembers: tables in a database, and Parquet files beside them."""
