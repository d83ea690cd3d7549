CREATE INDEX former_ids_to_settle ON merged_customers (settle_at) WHERE settle_at IS NOT NULL
