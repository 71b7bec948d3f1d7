"""CatchBack: pack purchases under keys that never expire, sell-backs and card listings."""
