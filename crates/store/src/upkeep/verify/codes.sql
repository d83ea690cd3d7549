SELECT id, uses + CASE WHEN used_by IS NULL OR uses_before > 0 THEN 0 ELSE 1 END AS stored, coalesce(issued.coupons, 0) AS counted
FROM codes
LEFT JOIN (SELECT source_id, count(*) AS coupons FROM coupons WHERE source = 'code' GROUP BY source_id) AS issued
    ON issued.source_id = id
WHERE batch_id IS NOT NULL OR max_uses IS NOT NULL
