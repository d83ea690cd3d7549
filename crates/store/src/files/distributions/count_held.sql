-- Of the coupons that were held when distribution $1 was revoked, how many are spent, and how many are held at $2.
SELECT count(*) FILTER (WHERE status = 'redeemed'), count(*) FILTER (WHERE status = 'held' AND held_until > $2)
FROM distribution_held_coupons AS held
JOIN coupons ON coupons.id = held.coupon_id AND coupons.customer_id = held.customer_id
WHERE held.distribution_id = $1
