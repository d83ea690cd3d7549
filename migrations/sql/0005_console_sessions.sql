-- Browsers that have signed in to the console. A session works only while its key does.
CREATE TABLE console_sessions (
    -- SHA-256 of the cookie's value.
    token_hash bytea PRIMARY KEY,
    key_id uuid NOT NULL REFERENCES api_keys (id),
    -- An IANA name: the zone in which its pages show and read times.
    time_zone text NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX console_sessions_by_expiry ON console_sessions (expires_at);
