-- Orders and takings by day. SQLite counts days in UTC, and Postgres in the session's time zone.
SELECT account, date(created_at) AS day, currency, count(*) AS orders, sum(total_cents - refunded_cents) AS net_cents
FROM cardsync_orders
WHERE status NOT IN ('cancelled', 'failed', 'unlisted')
GROUP BY account, date(created_at), currency
ORDER BY day DESC, account;
