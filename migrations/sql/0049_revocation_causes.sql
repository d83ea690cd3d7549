-- When its revocation was asked for, and by what. They stay if that is called off, or if its order spends it after all.
ALTER TABLE coupons ADD COLUMN revoked_at timestamptz;
ALTER TABLE coupons ADD COLUMN revoked_because text;
