CREATE INDEX coupons_by_own_code ON coupons (code) WHERE code IS NOT NULL
