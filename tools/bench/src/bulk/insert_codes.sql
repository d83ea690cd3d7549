-- The ids rise, as UUIDv7s do, and the codes are scattered, as random ones are.
INSERT INTO codes (id, template_id, code, batch_id, is_current, created_at)
SELECT lpad(to_hex(n), 32, '0')::uuid, '{template_id}', left(md5(n::text), 16), '{template_id}', true, now()
FROM generate_series(1, {rows}) AS n
