"""Compares orders with the stock, the commands and the store's own records."""
