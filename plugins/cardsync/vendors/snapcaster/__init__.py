"""Snapcaster, the marketplace where the store lists its cards."""
