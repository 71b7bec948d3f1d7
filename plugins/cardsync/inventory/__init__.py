"""From a store's export or query to one clean frame, priced and selected by the store's rules."""
