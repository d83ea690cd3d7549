SELECT template_id AS id, CAST(sum(stored) AS bigint) AS stored, CAST(sum(counted) AS bigint) AS counted
FROM (
    SELECT template_id, (SELECT discount FROM result_totals WHERE series_id = result_series.id ORDER BY slot DESC LIMIT 1) AS stored, 0 AS counted
    FROM result_series WHERE kind = 'whole' AND template_id IN (SELECT id FROM templates)
    UNION ALL
    SELECT template_id, 0, sum(amount) FROM ledger_entries WHERE id < $1 GROUP BY template_id
) AS amounts
GROUP BY template_id
