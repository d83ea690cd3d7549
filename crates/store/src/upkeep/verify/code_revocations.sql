SELECT code_id AS id, CAST(0 AS bigint) AS stored, unused.coupons AS counted
FROM code_revocations
JOIN (SELECT source_id, count(*) AS coupons FROM coupons WHERE source = 'code' AND status = 'available' GROUP BY source_id) AS unused
    ON unused.source_id = code_id
WHERE finished_at IS NOT NULL
