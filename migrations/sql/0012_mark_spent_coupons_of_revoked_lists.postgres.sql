-- Version 0.1.0 revoked a distribution without marking its spent coupons, so a refund would restore them. This marks
-- those among the next 5,000 coupons after $1. Where nothing was ever revoked, it reads none.
WITH revoked AS (
    SELECT id FROM distributions WHERE status IN ('revoking', 'revoked')
), batch AS (
    SELECT id FROM coupons WHERE id > $1 AND EXISTS (SELECT FROM revoked) ORDER BY id LIMIT 5000
), locked AS (
    SELECT id FROM coupons
    WHERE id = ANY (ARRAY(SELECT id FROM batch)) AND status = 'redeemed' AND status_after_hold IS NULL
      AND coalesce(kept_for, source_id) IN (SELECT id FROM revoked)
    ORDER BY id
    FOR NO KEY UPDATE
), marked AS (
    UPDATE coupons SET status_after_hold = 'revoked' WHERE id = ANY (ARRAY(SELECT id FROM locked))
)
SELECT id FROM batch ORDER BY id DESC LIMIT 1
