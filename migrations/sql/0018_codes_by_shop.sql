CREATE UNIQUE INDEX {concurrently} codes_current_in_shop ON codes (code, coalesce(shop_id, '')) WHERE is_current;
