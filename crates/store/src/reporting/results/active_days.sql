-- The first slot of each UTC day on which the series $1 has a row from slot $2 to before $3. It skips the rows between.
WITH RECURSIVE days (slot) AS (
    SELECT min(slot) FROM result_totals WHERE series_id = $1 AND slot >= $2 AND slot < $3
    UNION ALL
    SELECT (SELECT min(slot) FROM result_totals WHERE series_id = $1 AND slot >= (days.slot / 96 + 1) * 96 AND slot < $3)
    FROM days WHERE days.slot IS NOT NULL
)
SELECT slot FROM days WHERE slot IS NOT NULL
