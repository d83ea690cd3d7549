CREATE INDEX {concurrently} refunds_by_time ON refunds (created_at);
