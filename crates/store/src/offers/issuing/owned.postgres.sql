-- The coupons of the templates in $1 that count against the limits of the customers in $2.
-- The template is matched by comparing rows, which only the index by customer can serve. Given a plain equality, the
-- planner takes a new template for a rare one, and reads all of its coupons for every customer.
SELECT owned.*
FROM unnest($2::text[]) AS wanted (id)
CROSS JOIN unnest($1::uuid[]) AS template (id)
CROSS JOIN LATERAL (
    SELECT customer_id, id, template_id, created_at
    FROM coupons
    WHERE customer_id = wanted.id
      AND (customer_id, template_id) BETWEEN (wanted.id, template.id) AND (wanted.id, template.id)
      AND status NOT IN ('revoked', 'refunded')
    -- This keeps the planner from making one join of the whole.
    OFFSET 0
) AS owned
