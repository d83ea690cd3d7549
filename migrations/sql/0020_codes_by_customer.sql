CREATE INDEX {concurrently} codes_by_customer ON codes (customer_id) WHERE customer_id IS NOT NULL;
