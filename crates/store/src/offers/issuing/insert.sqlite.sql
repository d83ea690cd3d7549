-- $8 is a JSON array of [id, customer id], and $9 one of their grant ids, which may be empty.
INSERT INTO coupons (id, customer_id, grant_id, template_id, source, source_id, valid_from, expires_at, created_at, remind_at, status, version)
SELECT unhex(value ->> 0, '-'), value ->> 1, $9 ->> key, $1, $2, $3, $4, $5, $6, $7, 'available', 1
FROM json_each($8)
