SELECT id, CAST(1 AS bigint) AS stored, shared.coupons AS counted
FROM coupons JOIN (SELECT code, count(*) AS coupons FROM coupons WHERE code IS NOT NULL GROUP BY code HAVING count(*) > 1) AS shared
    ON shared.code = coupons.code
