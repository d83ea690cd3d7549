-- The versions that share a budget each count the discounts of them all.
SELECT id, budget_used AS stored, CAST(coalesce(pools.amount, 0) AS bigint) AS counted
FROM templates LEFT JOIN (
    SELECT coalesce(budget_of, id) AS pool, sum(own.amount) AS amount
    FROM templates JOIN (
        SELECT template_id, sum(amount) AS amount FROM ledger_entries GROUP BY template_id
        UNION ALL
        SELECT template_id, sum(amount)
        FROM redemption_coupons JOIN redemptions ON redemptions.id = redemption_id
        WHERE status = 'held'
        GROUP BY template_id
    ) AS own ON template_id = id
    GROUP BY 1
) AS pools ON pool = coalesce(budget_of, id)
WHERE budget IS NOT NULL
