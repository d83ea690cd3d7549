SELECT redemption_id AS id, CAST(0 AS bigint) AS stored, count(*) AS counted
FROM redemption_coupons LEFT JOIN redemptions ON redemptions.id = redemption_id
WHERE redemptions.id IS NULL
GROUP BY redemption_id
