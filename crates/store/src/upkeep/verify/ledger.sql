SELECT redemption_id AS id, CAST(sum(stored) AS bigint) AS stored, CAST(sum(counted) AS bigint) AS counted
FROM (
    SELECT redemption_id, template_id, amount - reversed AS stored, 0 AS counted
    FROM redemption_coupons JOIN redemptions ON redemptions.id = redemption_id
    WHERE status = 'confirmed'
    UNION ALL
    SELECT redemption_id, template_id, 0, amount FROM ledger_entries
) AS amounts
GROUP BY redemption_id, template_id
