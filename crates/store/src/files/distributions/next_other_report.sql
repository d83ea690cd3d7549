-- The next part after ($3, $4) of the report of a distribution of template $1 that stays in effect when $2 is revoked.
-- One that ended before any revoked distribution began cannot have passed a customer over for that one's coupon.
SELECT other.id, part.number
FROM distributions AS other JOIN distribution_reports AS part ON part.distribution_id = other.id
WHERE other.template_id = $1 AND other.id <> $2 AND other.id >= $3 AND (other.id > $3 OR part.number > $4)
  AND NOT other.dry_run AND other.status NOT IN ('revoking', 'revoked')
  AND (other.finished_at IS NULL OR other.finished_at >= (
      SELECT min(started_at) FROM distributions
      WHERE template_id = $1 AND NOT dry_run AND (id = $2 OR status IN ('revoking', 'revoked'))
  ))
ORDER BY other.id, part.number
LIMIT 1
