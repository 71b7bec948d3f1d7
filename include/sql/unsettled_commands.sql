-- Commands that aren't settled, with each attempt. A vendor's support will ask for the correlation id.
SELECT account, command_id, action, order_id, state, attempt.key, sent_at, status, code, correlation_id
FROM cardsync_commands LEFT JOIN cardsync_attempts AS attempt USING (account, command_id)
WHERE state NOT IN ('succeeded', 'dismissed')
ORDER BY account, command_id, sent_at;
