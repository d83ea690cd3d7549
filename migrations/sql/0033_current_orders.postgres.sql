-- Only a sharded database has this table. Its shards can have no trigger to refuse the writes of version 0.2.0, but that
-- version names the table in every commit, and so can now commit nothing.
ALTER TABLE IF EXISTS current_redemptions RENAME TO current_orders;
