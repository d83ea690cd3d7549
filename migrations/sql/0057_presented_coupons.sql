CREATE INDEX presented_coupons ON redemption_coupons (coupon_id) WHERE is_presented
