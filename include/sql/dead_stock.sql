-- The 100 cards in stock whose count has gone longest without falling, with the money that is tied up in each.
SELECT inventory, sku, game, set_name, name, condition, quantity, currency, quantity * price_cents AS value_cents,
    coalesce(last_fell_at, first_stocked_at) AS idle_since
FROM cardsync_stock
WHERE quantity > 0 AND held <= 0
ORDER BY idle_since, coalesce(quantity * price_cents, 0) DESC, sku
LIMIT 100;
