"""`cardsync init`: from an export or a Shopify shop to a store's folder."""
