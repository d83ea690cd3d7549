SELECT automation_id AS id, CAST(1 AS bigint) AS stored, count(*) AS counted
FROM rewards
WHERE redemption_id IS NOT NULL AND automation_id IN (SELECT id FROM automations WHERE kind IN ('order', 'referral'))
GROUP BY automation_id, redemption_id
UNION ALL
SELECT automation_id, CAST(1 AS bigint), count(*) FROM rewards WHERE event_id IS NOT NULL GROUP BY automation_id, customer_id, event_id
