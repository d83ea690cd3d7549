-- The cart, the price and the named templates, as JSON compressed with zstd. It is null where 0.2.0 stored them, in `cart`,
-- `price` and `named`.
ALTER TABLE redemptions ADD COLUMN contents bytea
