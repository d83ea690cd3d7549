-- The versions that share a stock each count the coupons of them all.
SELECT id, issued AS stored, CAST(coalesce(pools.coupons, 0) AS bigint) AS counted
FROM templates LEFT JOIN (
    SELECT coalesce(stock_of, id) AS pool, sum(own.coupons) AS coupons
    FROM templates JOIN (
        SELECT template_id, count(*) AS coupons FROM coupons WHERE status <> 'revoked' GROUP BY template_id
    ) AS own ON template_id = id
    GROUP BY 1
) AS pools ON pool = coalesce(stock_of, id)
UNION ALL
SELECT template_id, 0, coupons FROM (SELECT template_id, count(*) AS coupons FROM coupons GROUP BY template_id) AS own
WHERE template_id NOT IN (SELECT id FROM templates)
