-- $7 is a JSON array of [id, customer id].
INSERT INTO coupons (id, customer_id, template_id, source, source_id, valid_from, expires_at, created_at, status, version)
SELECT unhex(value ->> 0, '-'), value ->> 1, $1, $2, $3, $4, $5, $6, 'available', 1
FROM json_each($7)
