-- For each template: its orders and discount in the ledger, as far as the results have come, and then in the results.
SELECT counted.template_id, counted.orders, counted.discount, coalesce(stored.orders, 0), coalesce(stored.discount, 0)
FROM (
    SELECT template_id, count(DISTINCT redemption_id) FILTER (WHERE kind = 'confirmation') AS orders, sum(amount)::bigint AS discount
    FROM ledger_entries, result_progress
    WHERE extract(epoch FROM occurred_at) * 1000000 < added_until_micros
    GROUP BY template_id
) AS counted
LEFT JOIN LATERAL (
    SELECT orders, discount FROM result_series JOIN result_totals ON series_id = id
    WHERE template_id = counted.template_id AND kind = 'whole' ORDER BY slot DESC LIMIT 1
) AS stored ON true
