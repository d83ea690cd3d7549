-- $11 and $12 may be empty, and then every grant id or every code is null.
INSERT INTO coupons (id, customer_id, grant_id, code, template_id, source, source_id, valid_from, expires_at, created_at, remind_at, metadata, status, version)
SELECT id, customer_id, grant_id, code, $1, $2, $3, $4, $5, $6, $7, $8, 'available', 1
FROM unnest($9::uuid[], $10::text[], $11::text[], $12::text[]) AS issued (id, customer_id, grant_id, code)
