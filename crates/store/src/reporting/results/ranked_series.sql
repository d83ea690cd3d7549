-- The first $5 series of the template $1 and the kind $2 that have a row from slot $3 to before $4, by their revenue then.
SELECT * FROM result_series AS series
WHERE template_id = $1 AND kind = $2
  AND (SELECT min(slot) FROM result_totals WHERE series_id = series.id AND slot >= $3) < $4
ORDER BY (SELECT revenue FROM result_totals WHERE series_id = series.id AND slot < $4 ORDER BY slot DESC LIMIT 1)
       - coalesce((SELECT revenue FROM result_totals WHERE series_id = series.id AND slot < $3 ORDER BY slot DESC LIMIT 1), 0) DESC,
         name
LIMIT $5
