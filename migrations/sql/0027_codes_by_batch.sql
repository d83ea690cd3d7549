CREATE INDEX {concurrently} codes_by_batch ON codes (batch_id, template_id, id) WHERE batch_id IS NOT NULL;
