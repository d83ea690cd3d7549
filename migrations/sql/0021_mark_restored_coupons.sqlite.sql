-- Marks the coupons that version 0.1.0's refunds restored. Nothing else uses the database meanwhile, so one batch does all.
UPDATE coupons SET was_restored = TRUE WHERE id > $1 AND id IN (SELECT coupon_id FROM redemption_coupons WHERE restored)
