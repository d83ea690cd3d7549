-- They belong to no automation, and each has its coupon's id.
INSERT INTO rewards (customer_id, automation_id, id, status, coupon_id, caused_at, due_at, version)
SELECT coupons.customer_id, zeroblob(16), coupons.id, 'granted', coupons.id, coupons.created_at, coupons.created_at, 1
FROM given_rewards JOIN coupons ON coupons.customer_id = given_rewards.customer_id AND coupons.id = given_rewards.coupon_id
