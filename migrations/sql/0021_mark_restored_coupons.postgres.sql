-- Marks the coupons that version 0.1.0's refunds restored, for the next 2,000 refunded orders after $1.
WITH batch AS (
    SELECT DISTINCT redemption_id AS id FROM refunds WHERE redemption_id > $1 ORDER BY 1 LIMIT 2000
), locked AS (
    SELECT id FROM coupons
    WHERE id = ANY (ARRAY(SELECT coupon_id FROM redemption_coupons WHERE redemption_id = ANY (ARRAY(SELECT id FROM batch)) AND restored))
    ORDER BY id
    FOR NO KEY UPDATE
), marked AS (
    UPDATE coupons SET was_restored = TRUE WHERE id = ANY (ARRAY(SELECT id FROM locked))
)
SELECT id FROM batch ORDER BY id DESC LIMIT 1
