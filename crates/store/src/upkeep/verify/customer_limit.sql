SELECT templates.id, per_customer_limit AS stored, count(*) AS counted
FROM templates JOIN coupons ON coupons.template_id = templates.id
WHERE per_customer_limit IS NOT NULL AND coupons.status NOT IN ('revoked', 'refunded')
  -- A merge marks the spent and held coupons that it leaves above the limit.
  AND coalesce(status_after_hold, '') <> 'revoked'
GROUP BY templates.id, per_customer_limit, customer_id
HAVING count(*) > per_customer_limit
