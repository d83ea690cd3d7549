-- $5 is a JSON array of [id, code].
INSERT INTO codes (id, code, template_id, batch_id, created_at, expires_at, is_current)
SELECT unhex(value ->> 0, '-'), value ->> 1, $1, $2, $3, $4, true
FROM json_each($5)
WHERE NOT EXISTS (SELECT 1 FROM codes WHERE code = value ->> 1 AND is_current)
