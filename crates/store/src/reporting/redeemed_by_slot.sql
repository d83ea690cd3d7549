SELECT {seconds} / 900 AS slot,
       count(DISTINCT redemption_id) FILTER (WHERE kind = 'confirmation') AS redeemed,
       CAST(sum(amount) AS bigint) AS spent,
       CAST(coalesce(-sum(amount) FILTER (WHERE kind = 'refund'), 0) AS bigint) AS reversed
FROM ledger_entries
WHERE template_id = $1 AND id >= $2
GROUP BY 1
