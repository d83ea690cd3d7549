-- Whether the guest's id means the account. Version 0.2.0 let such an id be used again, so its rows only tell a
-- distribution's revocation where its coupons went.
ALTER TABLE merged_customers ADD COLUMN means_account boolean NOT NULL DEFAULT false;
-- When to merge the guest once more, for what was being written under their id during the merge.
ALTER TABLE merged_customers ADD COLUMN settle_at timestamptz;

-- A merge revoked it, because its customer had another of its template. That other one then stands in for it.
ALTER TABLE coupons ADD COLUMN was_displaced boolean NOT NULL DEFAULT false;

-- JSON: how much the customer had. It is null for an erasure by version 0.2.0.
ALTER TABLE erasures ADD COLUMN found text;
