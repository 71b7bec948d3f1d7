-- Findings that are waiting for a person, oldest first.
SELECT account, kind, subject, sku, detail, opened_at
FROM cardsync_findings
WHERE closed_at IS NULL AND dismissed_at IS NULL
ORDER BY opened_at;
