"""CatchBack's Partner API v1, where the store buys packs."""
