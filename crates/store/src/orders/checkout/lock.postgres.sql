-- Tries the advisory locks $1 and a share in $6, and gives those that it could not get. Then it waits for the campaigns of the
-- templates $2 and, if $3 is true, shares the ledger's lock $4. Each step reads the rows of the one before, which puts them in that order.
-- The arrays are in subqueries so that their lengths do not cause a new plan each time.
WITH busy AS MATERIALIZED (
    SELECT key FROM unnest((SELECT $1::bigint[])) AS wanted (key) WHERE NOT pg_try_advisory_xact_lock(key)
    UNION ALL
    SELECT key FROM unnest((SELECT $6::bigint[])) AS wanted (key) WHERE NOT pg_try_advisory_xact_lock_shared(key)
), locked_templates AS MATERIALIZED (
    SELECT id FROM templates
    WHERE id = ANY(ARRAY(SELECT campaign_id FROM templates WHERE id = ANY((SELECT $2::uuid[])::uuid[])))
      AND (SELECT count(*) FROM busy) >= 0
    ORDER BY id
    FOR NO KEY UPDATE
)
SELECT ARRAY(SELECT key FROM busy),
       CASE WHEN locked.count >= 0 AND $3 THEN pg_advisory_xact_lock_shared($4) IS NULL END,
       locked.count,
       -- The statements that follow find every row by its key, and take longer to plan than to run. With shards, which
       -- $5 tells of, no plan can be made without the values.
       CASE WHEN NOT $5 THEN set_config('plan_cache_mode', 'force_generic_plan', true) END
FROM (SELECT count(*) FROM locked_templates) AS locked
