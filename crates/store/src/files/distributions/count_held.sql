-- Of the coupons that were held when distribution $1 was revoked: how many are spent, how many are held at $2, and how many
-- have been kept for another since.
SELECT count(*) FILTER (WHERE coalesce(kept_for, source_id) = $1 AND status = 'redeemed'),
       count(*) FILTER (WHERE coalesce(kept_for, source_id) = $1 AND status = 'held' AND held_until > $2),
       count(*) FILTER (WHERE coalesce(kept_for, source_id) <> $1)
FROM distribution_held_coupons AS held
JOIN coupons ON coupons.id = held.coupon_id AND coupons.customer_id = held.customer_id
WHERE held.distribution_id = $1
