SELECT id, amendments AS stored, coalesce(kept.total, 0) AS counted
FROM redemptions
LEFT JOIN (SELECT redemption_id, count(*) AS total FROM amendments GROUP BY redemption_id) AS kept ON redemption_id = id
