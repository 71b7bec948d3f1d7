-- The 50 SKUs that have taken the most money.
SELECT account, sku, currency, sum(quantity) AS units, sum(quantity * price_cents) AS sales_cents
FROM cardsync_orders JOIN cardsync_order_lines USING (account, order_id)
WHERE status NOT IN ('cancelled', 'refunded', 'failed')
GROUP BY account, sku, currency
ORDER BY sales_cents DESC
LIMIT 50;
