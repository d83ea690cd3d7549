-- $10 may be empty, and then every grant id is null.
INSERT INTO coupons (id, customer_id, grant_id, template_id, source, source_id, valid_from, expires_at, created_at, remind_at, status, version)
SELECT id, customer_id, grant_id, $1, $2, $3, $4, $5, $6, $7, 'available', 1
FROM unnest($8::uuid[], $9::text[], $10::text[]) AS issued (id, customer_id, grant_id)
