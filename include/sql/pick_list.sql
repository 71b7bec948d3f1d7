-- The cards that are still to ship, in the order of the shelves.
SELECT game, set_name, name, number, condition, finish, language, sku, to_ship AS quantity, account, order_id
FROM cardsync_orders JOIN cardsync_order_lines USING (account, order_id)
WHERE status = 'paid' AND to_ship > 0
ORDER BY name IS NULL, game, set_name, name, sku, created_at;
