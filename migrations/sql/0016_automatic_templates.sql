CREATE INDEX {concurrently} automatic_templates ON templates (shop_id, ends_at) WHERE automatic;
