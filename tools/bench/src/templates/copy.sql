-- Copies template $1 under $2 new UUIDv7 ids, one for each millisecond from a day ago.
INSERT INTO templates
SELECT copy.*
FROM templates AS model
CROSS JOIN generate_series(1, $2::bigint) AS number
CROSS JOIN LATERAL jsonb_populate_record(model, jsonb_build_object(
    'id',
    lpad(to_hex((extract(epoch FROM now() - interval '1 day') * 1000)::bigint + number), 12, '0')
        || '7' || right(replace(gen_random_uuid()::text, '-', ''), 19)
)) AS copy
WHERE model.id = $1
RETURNING id
