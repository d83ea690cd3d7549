CREATE INDEX {concurrently} coupons_to_remind ON coupons (remind_at) WHERE remind_at IS NOT NULL;
