SELECT id, CAST(sum(stored) AS bigint) AS stored, CAST(sum(counted) AS bigint) AS counted
FROM (
    SELECT id, 1 AS stored, 0 AS counted FROM coupons WHERE status = 'redeemed'
    UNION ALL
    SELECT coupon_id, 0, 1
    FROM redemption_coupons JOIN redemptions ON redemptions.id = redemption_id
    WHERE status = 'confirmed' AND NOT restored AND has_coupon
) AS spends
GROUP BY id
