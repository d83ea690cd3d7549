SELECT id, CAST(sum(stored) AS bigint) AS stored, CAST(sum(counted) AS bigint) AS counted
FROM (
    SELECT id, granted AS stored, 0 AS counted FROM distributions WHERE NOT dry_run
    UNION ALL
    SELECT source_id, 0, count(*) FROM coupons WHERE source = 'distribution' GROUP BY source_id
) AS grants
GROUP BY id
