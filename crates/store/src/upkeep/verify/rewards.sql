SELECT coupon_id AS id, CAST(1 AS bigint) AS stored,
       (SELECT count(*) FROM coupons WHERE id = given.coupon_id AND customer_id = given.customer_id) AS counted
FROM given_rewards AS given
