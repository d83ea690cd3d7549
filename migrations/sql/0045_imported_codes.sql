ALTER TABLE codes ADD COLUMN expires_at timestamptz;
ALTER TABLE code_batches ADD COLUMN expires_at timestamptz;
-- The uses that it had before it was imported. No coupon here stands for them.
ALTER TABLE codes ADD COLUMN uses_before bigint NOT NULL DEFAULT 0;
-- The import that a shared code came in. A single-use code has that as its batch_id.
ALTER TABLE codes ADD COLUMN import_id uuid;
