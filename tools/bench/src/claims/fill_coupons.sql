-- Gives each template 10,000 coupons, among two million customers with random ids. Indexes and foreign keys are dropped
-- for the load and made again after it, which is many times quicker than keeping them up row by row.
DO $$
DECLARE
    first_ms constant bigint := extract(epoch FROM now() - interval '1 day') * 1000;
    drops text[];
    remakes text[];
    command text;
BEGIN
    SET LOCAL maintenance_work_mem = '1GB';

    SELECT array_agg(dropping), array_agg(remaking) INTO drops, remakes
    FROM (
        SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
        FROM pg_index
        WHERE indrelid = 'coupons'::regclass AND NOT indisunique
        UNION ALL
        SELECT format('ALTER TABLE coupons DROP CONSTRAINT %I', conname),
               format('ALTER TABLE coupons ADD CONSTRAINT %I %s', conname, pg_get_constraintdef(oid))
        FROM pg_constraint
        WHERE conrelid = 'coupons'::regclass AND contype = 'f'
    ) AS parts (dropping, remaking);
    FOREACH command IN ARRAY drops LOOP
        EXECUTE command;
    END LOOP;

    INSERT INTO coupons (id, template_id, customer_id, status, source, valid_from, expires_at, version, created_at)
    SELECT (lpad(to_hex(first_ms + number), 12, '0') || '70008000000000000000')::uuid,
           template_id,
           lpad(to_hex(hashint8extended(number % 2000000, 0)), 16, '0'),
           'available', 'claim', now(), now() + interval '1 year', 1, now()
    FROM (SELECT id, row_number() OVER () - 1 FROM templates) AS old (template_id, position)
    CROSS JOIN LATERAL generate_series(position * 10000, position * 10000 + 9999) AS number;
    UPDATE templates SET issued = 10000;

    FOREACH command IN ARRAY remakes LOOP
        EXECUTE command;
    END LOOP;
END
$$
