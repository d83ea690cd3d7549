SELECT id, budget_used AS stored, CAST(coalesce(spent.amount, 0) + coalesce(held.amount, 0) AS bigint) AS counted
FROM templates
LEFT JOIN (SELECT template_id, sum(amount) AS amount FROM ledger_entries GROUP BY template_id) AS spent
    ON spent.template_id = id
LEFT JOIN (
    SELECT template_id, sum(amount) AS amount
    FROM redemption_coupons JOIN redemptions ON redemptions.id = redemption_id
    WHERE status = 'held'
    GROUP BY template_id
) AS held ON held.template_id = id
WHERE budget IS NOT NULL
