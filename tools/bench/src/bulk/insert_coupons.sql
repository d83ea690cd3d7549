-- The ids rise, as UUIDv7s do.
INSERT INTO coupons (id, template_id, customer_id, status, source, source_id, valid_from, expires_at, version, created_at)
SELECT lpad(to_hex(n), 32, '0')::uuid, '{template_id}', 'c' || lpad(n::text, 9, '0'), 'available', 'distribution',
       '{template_id}', now(), now(), 1, now()
FROM generate_series(1, {rows}) AS n
