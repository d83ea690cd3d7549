-- Copies template $1 under $2 new UUIDv7 ids, one for each millisecond from a day ago.
INSERT INTO templates
SELECT copy.*
FROM templates AS model
CROSS JOIN (
    SELECT lpad(to_hex((extract(epoch FROM now() - interval '1 day') * 1000)::bigint + number), 12, '0')
        || '7' || right(replace(gen_random_uuid()::text, '-', ''), 19) AS id
    FROM generate_series(1, $2::bigint) AS number
) AS fresh
CROSS JOIN LATERAL jsonb_populate_record(model, jsonb_build_object('id', fresh.id, 'campaign_id', fresh.id)) AS copy
WHERE model.id = $1
RETURNING id
