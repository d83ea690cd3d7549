-- The coupons of template $1 that the customers in $2 have from the distributions in $3, without revoked ones.
-- Both are JSON arrays.
SELECT id, customer_id, coalesce(kept_for, source_id) AS distribution_id, status_after_hold, created_at
FROM coupons INDEXED BY coupons_by_customer
WHERE template_id = $1
  AND customer_id IN (SELECT value FROM json_each($2))
  AND status NOT IN ('revoked', 'refunded')
  AND coalesce(kept_for, source_id) IN (SELECT unhex(value, '-') FROM json_each($3))
