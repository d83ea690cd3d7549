CREATE INDEX {concurrently} shared_codes ON codes (template_id, id) WHERE batch_id IS NULL;
