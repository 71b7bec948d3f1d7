-- Orders and takings by day. SQLite counts days in UTC, and Postgres in the session's time zone.
-- net_cents is after refunds, and after the fees of a vendor that states them.
SELECT account, date(created_at) AS day, currency, count(*) AS orders, sum(total_cents) AS gross_cents,
    sum(refunded_cents) AS refunded_cents, sum(coalesce(net_cents, total_cents - refunded_cents)) AS net_cents
FROM cardsync_orders
WHERE status NOT IN ('cancelled', 'failed', 'unlisted')
GROUP BY account, date(created_at), currency
ORDER BY day DESC, account;
