"""The cardsync page. It reads the ledger and its files, records what people decide, and never calls a vendor."""
