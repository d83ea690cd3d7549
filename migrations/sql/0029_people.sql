-- Those who sign in to the console as themselves. A removed one stays, so that the audit trail can name them.
CREATE TABLE people (
    id uuid PRIMARY KEY,
    -- In lower case.
    email {exact_text} NOT NULL,
    name text,
    role text NOT NULL,
    -- Null for the platform's own people.
    shop_id {exact_text} REFERENCES shops (id),
    -- An argon2 hash in the PHC format. Null until they have used their invitation.
    password_hash text,
    totp_secret bytea,
    -- The time step of the last code that was accepted, so that no code works twice.
    totp_step bigint NOT NULL,
    -- SHA-256 of the token in their one-time link.
    link_hash bytea UNIQUE,
    link_expires_at timestamptz,
    -- The key or the person that made the link. Null for the command line.
    link_made_by uuid,
    last_signed_in_at timestamptz,
    removed_at timestamptz,
    created_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX people_by_email ON people (email) WHERE removed_at IS NULL;
CREATE INDEX people_by_shop ON people (shop_id, id);
CREATE INDEX people_by_link_maker ON people (link_made_by);

-- As `console_sessions`, for those who signed in with a password.
CREATE TABLE person_sessions (
    token_hash bytea PRIMARY KEY,
    person_id uuid NOT NULL REFERENCES people (id),
    time_zone text NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX person_sessions_by_person ON person_sessions (person_id);
CREATE INDEX person_sessions_by_expiry ON person_sessions (expires_at);

-- Tries of a password that have not succeeded.
CREATE TABLE password_attempts (
    id uuid PRIMARY KEY,
    -- SHA-256 of what was typed as the email, which may be a password in the wrong field.
    email_hash bytea NOT NULL,
    address text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX password_attempts_by_email ON password_attempts (email_hash, created_at);
CREATE INDEX password_attempts_by_address ON password_attempts (address, created_at);
CREATE INDEX password_attempts_by_age ON password_attempts (created_at);
