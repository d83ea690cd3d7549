-- How many allocations the price has. It is null where the price is stored in the form of a reply, as 0.2.0 stored it.
ALTER TABLE redemptions ADD COLUMN allocations bigint
