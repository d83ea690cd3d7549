SELECT id, CAST(sum(stored) AS bigint) AS stored, CAST(sum(counted) AS bigint) AS counted
FROM (
    SELECT redemption_id AS id, order_id, made_by, 1 AS stored, 0 AS counted FROM current_orders
    UNION ALL
    SELECT id, order_id, made_by, 0, 1 FROM redemptions WHERE status IN ('held', 'expired', 'confirmed')
) AS noted
GROUP BY id, order_id, made_by
