INSERT INTO codes (id, code, template_id, batch_id, created_at, is_current)
SELECT id, code, $1, $2, $3, true
FROM unnest($4::uuid[], $5::text[]) AS fresh (id, code)
-- A subquery for one value, so that no plan can read the whole table for a join.
WHERE (SELECT true FROM codes WHERE code = fresh.code AND is_current LIMIT 1) IS NULL
