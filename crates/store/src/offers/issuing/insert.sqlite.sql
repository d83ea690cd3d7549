-- $9 is a JSON array of [id, customer id, grant id, code].
INSERT INTO coupons (id, customer_id, grant_id, code, template_id, source, source_id, valid_from, expires_at, created_at, remind_at, metadata, status, version)
SELECT unhex(value ->> 0, '-'), value ->> 1, value ->> 2, value ->> 3, $1, $2, $3, $4, $5, $6, $7, $8, 'available', 1
FROM json_each($9)
