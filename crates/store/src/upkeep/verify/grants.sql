SELECT template_id AS id, CAST(1 AS bigint) AS stored, count(*) AS counted
FROM coupons
WHERE grant_id IS NOT NULL
GROUP BY grant_id, template_id
