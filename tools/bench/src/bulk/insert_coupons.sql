-- The coupons' ids rise, as UUIDv7s do. The customers are those of the file.
INSERT INTO coupons (id, template_id, customer_id, status, source, source_id, valid_from, expires_at, version, created_at)
SELECT lpad(to_hex(n), 32, '0')::uuid, '{template_id}', 'c' || lpad((n::bigint * {stride} % 1000000000)::text, 9, '0'), 'available', 'distribution',
       '{template_id}', now(), now(), 1, now()
FROM generate_series(1, {rows}) AS n
