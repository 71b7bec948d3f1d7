"""PS, which takes paid orders for catalog products."""
