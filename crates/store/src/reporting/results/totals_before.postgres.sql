SELECT totals.*
FROM unnest($1::uuid[], $2::bigint[]) AS wanted (series_id, slot), LATERAL (
    SELECT * FROM result_totals WHERE series_id = wanted.series_id AND slot < wanted.slot ORDER BY slot DESC LIMIT 1
) AS totals
