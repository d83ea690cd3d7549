-- About what `contents` takes in a reply.
ALTER TABLE redemptions ADD COLUMN reply_bytes bigint
