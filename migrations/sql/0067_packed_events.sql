-- The payload compressed with zstd, and its size before that. They are null where 0.2.0 stored it, in `payload`.
ALTER TABLE event_log ADD COLUMN packed_payload bytea;
ALTER TABLE event_log ADD COLUMN payload_bytes bigint;
