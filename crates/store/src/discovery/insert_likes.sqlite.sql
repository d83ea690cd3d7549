INSERT INTO likes (template_id, number, created_at, customer_id)
SELECT $1, $2 + key + 1, $3, value FROM json_each($4) WHERE true
ON CONFLICT DO NOTHING
