-- Units that the last sync held back, because the inventory doesn't show their sale yet.
SELECT account, order_id, sku, quantity, status, created_at, shipped_at, stock_before
FROM cardsync_holds
JOIN cardsync_order_lines USING (account, order_id, sku)
JOIN cardsync_orders USING (account, order_id)
WHERE released_at IS NULL
ORDER BY created_at;
