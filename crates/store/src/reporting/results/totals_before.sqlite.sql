-- $1 is a JSON list of pairs: a series' id in hexadecimal, and a slot.
SELECT totals.*
FROM json_each($1) AS wanted CROSS JOIN result_totals AS totals
WHERE totals.rowid = (
    SELECT rowid FROM result_totals WHERE series_id = unhex(wanted.value ->> 0) AND slot < wanted.value ->> 1 ORDER BY slot DESC LIMIT 1
)
