-- The coupons of template $1 that the customers in $2 have from the distributions in $3, without revoked ones.
-- The template is matched by comparing rows, which only the index by customer can serve.
SELECT owned.*
FROM unnest($2::text[]) AS wanted (id)
CROSS JOIN LATERAL (
    SELECT id, customer_id, coalesce(kept_for, source_id) AS distribution_id, status_after_hold, created_at
    FROM coupons
    WHERE customer_id = wanted.id
      AND (customer_id, template_id) BETWEEN (wanted.id, $1) AND (wanted.id, $1)
      AND status NOT IN ('revoked', 'refunded')
      AND coalesce(kept_for, source_id) = ANY ($3::uuid[])
    -- This keeps the planner from making one join of the whole.
    OFFSET 0
) AS owned
