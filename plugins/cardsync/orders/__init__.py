"""Brings a vendor's orders into the ledger."""
