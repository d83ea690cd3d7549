SELECT id, issued AS stored, CAST(coalesce(pools.coupons, 0) AS bigint) AS counted
FROM templates LEFT JOIN (
    SELECT coalesce(stock_of, id) AS pool, sum(days.issued) AS coupons
    FROM templates JOIN template_slots AS days ON template_id = id
    GROUP BY 1
) AS pools ON pool = coalesce(stock_of, id)
