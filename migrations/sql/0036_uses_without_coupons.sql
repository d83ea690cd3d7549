-- An automatic template with no stock and no limit for each customer issues no coupon. Its coupon_id only names the use.
ALTER TABLE redemption_coupons ADD COLUMN has_coupon boolean NOT NULL DEFAULT true
