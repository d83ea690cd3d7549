-- SQLite cannot drop a constraint, so both tables are made again.

-- `key_id` is now the id of a key or of a person.
ALTER TABLE audit_records RENAME TO former_audit_records;
CREATE TABLE audit_records (
    id uuid PRIMARY KEY,
    key_id uuid NOT NULL,
    role text NOT NULL,
    shop_id {exact_text},
    action text NOT NULL,
    resource_id {exact_text} NOT NULL,
    template_id uuid,
    details text NOT NULL,
    created_at timestamptz NOT NULL
);
INSERT INTO audit_records SELECT * FROM former_audit_records;
DROP TABLE former_audit_records;
CREATE INDEX audit_records_by_shop ON audit_records (shop_id, id);
CREATE INDEX audit_records_by_resource ON audit_records (resource_id, id);
CREATE INDEX audit_records_by_template ON audit_records (template_id, id);

-- Checkout and viewer keys may now have a shop too. The rows are copied aside, because renaming the table would take
-- the sessions' foreign key along.
PRAGMA defer_foreign_keys = ON;
CREATE TABLE former_api_keys AS SELECT * FROM api_keys;
DROP TABLE api_keys;
CREATE TABLE api_keys (
    id uuid PRIMARY KEY,
    role text NOT NULL,
    shop_id {exact_text} REFERENCES shops (id),
    name text,
    secret_hash bytea NOT NULL UNIQUE,
    made_at_start boolean NOT NULL,
    revoked_at timestamptz,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    last_used_at timestamptz
);
INSERT INTO api_keys SELECT *, NULL, NULL FROM former_api_keys;
DROP TABLE former_api_keys;
