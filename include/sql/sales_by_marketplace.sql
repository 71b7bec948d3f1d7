-- What each marketplace has taken, and what is left after refunds and fees. Snapcaster doesn't state its fees, so its
-- fee_cents is null, and its net_cents is after refunds only. An order that was refunded in full counts no fee.
SELECT account, vendor, currency, count(*) AS orders, sum(total_cents) AS gross_cents,
    sum(refunded_cents) AS refunded_cents,
    sum(total_cents - refunded_cents - net_cents) AS fee_cents,
    sum(coalesce(net_cents, total_cents - refunded_cents)) AS net_cents
FROM cardsync_orders JOIN cardsync_accounts USING (account)
WHERE vendor IN ('snapcaster', 'manapool') AND status NOT IN ('cancelled', 'failed', 'unlisted')
GROUP BY account, vendor, currency
ORDER BY account, currency;
