"""Keeps a card store's listings equal to its stock, and sends its money commands exactly once."""
