SELECT templates.id, CAST(0 AS bigint) AS stored, count(*) AS counted
FROM templates JOIN coupons ON coupons.template_id = templates.id
WHERE automatic AND source = 'automatic' AND status = 'available'
GROUP BY templates.id
