"""Keeps `cardsync_stock` and `cardsync_listings`, which tell people what is where, and why."""
