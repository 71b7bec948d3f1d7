"""Snapcaster: listings guarded by `asOf`, and orders with keyed commands."""
