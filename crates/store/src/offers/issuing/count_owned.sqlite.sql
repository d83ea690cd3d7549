-- How many coupons of template $1 each customer in the JSON array $2 has, leaving out those with none.
SELECT customer_id, count(*)
FROM coupons INDEXED BY coupons_by_customer
WHERE template_id = $1
  AND customer_id IN (SELECT value FROM json_each($2))
  AND status NOT IN ('revoked', 'refunded')
GROUP BY customer_id
