-- None of this reads or rewrites a row. Checkout and viewer keys may now have a shop too.
ALTER TABLE api_keys
    DROP CONSTRAINT api_keys_check,
    ADD COLUMN expires_at timestamptz,
    ADD COLUMN last_used_at timestamptz;

-- `key_id` is now the id of a key or of a person.
ALTER TABLE audit_records DROP CONSTRAINT audit_records_key_id_fkey;
