SELECT id, CAST(CASE WHEN used_by IS NULL THEN 0 ELSE 1 END AS bigint) AS stored,
       (SELECT count(*) FROM coupons WHERE source = 'code' AND source_id = codes.id) AS counted
FROM codes
WHERE batch_id IS NOT NULL
