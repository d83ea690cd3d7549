INSERT INTO codes (id, code, template_id, batch_id, created_at, expires_at, is_current)
SELECT id, code, $1, $2, $3, $4, true
FROM unnest($5::uuid[], $6::text[]) AS fresh (id, code)
-- An array, so that no plan can read the whole table for a join. It is nearly always empty.
WHERE code <> ALL (ARRAY(SELECT code FROM codes WHERE code = ANY ($6::text[]) AND is_current))
