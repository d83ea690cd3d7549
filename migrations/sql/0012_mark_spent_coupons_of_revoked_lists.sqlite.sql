-- Version 0.1.0 revoked a distribution without marking its spent coupons, so a refund would restore them. Nothing else
-- uses the database meanwhile, so one batch marks them all.
UPDATE coupons SET status_after_hold = 'revoked'
WHERE id > $1 AND status = 'redeemed' AND source_id IN (SELECT id FROM distributions WHERE status IN ('revoking', 'revoked'))
