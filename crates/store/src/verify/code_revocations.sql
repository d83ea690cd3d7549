SELECT code_id AS id, CAST(0 AS bigint) AS stored,
       (SELECT count(*) FROM coupons WHERE source = 'code' AND source_id = code_id AND status = 'available') AS counted
FROM code_revocations
WHERE finished_at IS NOT NULL
