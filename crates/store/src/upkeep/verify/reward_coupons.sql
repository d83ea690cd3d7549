-- A cancelled reward counts only if its coupon could not be taken back. That of check-ins has its coupon's id, and another check.
SELECT id, CAST(sum(rewards) - max(cancelled) * max(available) AS bigint) AS stored, CAST(sum(coupons) AS bigint) AS counted
FROM (
    SELECT coupon_id AS id, 1 AS rewards, CASE WHEN status = 'cancelled' THEN 1 ELSE 0 END AS cancelled,
        0 AS coupons, 0 AS available, 0 AS revoked
    FROM rewards WHERE coupon_id <> id
    UNION ALL
    SELECT id, 0, 0, 1, CASE WHEN status = 'available' THEN 1 ELSE 0 END, CASE WHEN status = 'revoked' THEN 1 ELSE 0 END
    FROM coupons WHERE source = 'automation'
) AS both_sides
GROUP BY id HAVING max(revoked) = 0
