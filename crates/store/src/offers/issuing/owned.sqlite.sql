-- The coupons of the templates in $1 that count against the limits of the customers in $2. Both are JSON arrays.
SELECT customer_id, id, template_id, created_at
FROM coupons INDEXED BY coupons_by_customer
WHERE template_id IN (SELECT unhex(value, '-') FROM json_each($1))
  AND customer_id IN (SELECT value FROM json_each($2))
  AND status NOT IN ('revoked', 'refunded')
