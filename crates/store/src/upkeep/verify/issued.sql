SELECT id, CAST(sum(stored) AS bigint) AS stored, CAST(sum(counted) AS bigint) AS counted
FROM (
    SELECT id, issued AS stored, 0 AS counted FROM templates
    UNION ALL
    SELECT template_id, 0, count(*) FROM coupons WHERE status <> 'revoked' GROUP BY template_id
) AS counts
GROUP BY id
