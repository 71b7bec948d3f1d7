"""The `cardsync` command."""
