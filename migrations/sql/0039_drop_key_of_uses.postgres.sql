-- Checking this key cost as much as inserting the row, which commits with its order. `couponry verify` finds a stray one.
ALTER TABLE redemption_coupons DROP CONSTRAINT redemption_coupons_redemption_id_fkey
