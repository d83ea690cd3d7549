SELECT id, uses + CASE WHEN used_by IS NULL THEN 0 ELSE 1 END AS stored,
       (SELECT count(*) FROM coupons WHERE source = 'code' AND source_id = codes.id) AS counted
FROM codes
WHERE batch_id IS NOT NULL OR max_uses IS NOT NULL
