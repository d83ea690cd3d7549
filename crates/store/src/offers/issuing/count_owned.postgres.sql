-- How many coupons of template $1 each customer in $2 has, leaving out those with none.
-- The template is matched by comparing rows, which only the index by customer can serve. Given a plain equality, the
-- planner takes a new template for a rare one, and reads all of its coupons for every customer.
SELECT wanted.id, owned.total
FROM unnest($2::text[]) AS wanted (id)
CROSS JOIN LATERAL (
    SELECT count(*) AS total
    FROM coupons
    WHERE customer_id = wanted.id
      AND (customer_id, template_id) BETWEEN (wanted.id, $1) AND (wanted.id, $1)
      AND status NOT IN ('revoked', 'refunded')
) AS owned
WHERE owned.total > 0
