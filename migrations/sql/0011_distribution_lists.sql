-- The same for any two files with the same set of ids. Null if version 0.1.0 stored the file, or it has no id.
ALTER TABLE distributions ADD COLUMN list_hash bytea;
-- How many of its coupons its revocation left to other distributions.
ALTER TABLE distributions ADD COLUMN kept bigint NOT NULL DEFAULT 0;
-- A JSON document of what no query filters on, such as what was read from the file.
ALTER TABLE distributions ADD COLUMN details text;

-- The rows that repeat an earlier id. They count as skipped even if the chunk is never served.
ALTER TABLE distribution_chunks ADD COLUMN duplicate_rows integer NOT NULL DEFAULT 0;

-- The distribution that the coupon belongs to in place of `source_id`, which was revoked.
ALTER TABLE coupons ADD COLUMN kept_for uuid;

-- The coupons that were held when a distribution's revocation reached them. Their orders decide what becomes of them.
CREATE TABLE distribution_held_coupons (
    distribution_id uuid NOT NULL REFERENCES distributions (id),
    coupon_id uuid NOT NULL,
    customer_id {exact_text} NOT NULL,
    PRIMARY KEY (distribution_id, coupon_id)
);
