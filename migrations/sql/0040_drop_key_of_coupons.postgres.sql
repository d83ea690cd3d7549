-- A coupon is only issued under its template's lock, and `couponry verify` finds a stray one. With shards it has gone already.
ALTER TABLE coupons DROP CONSTRAINT IF EXISTS coupons_template_id_fkey
