-- What customer tokens are signed with. The newest signs, and all of them verify.
CREATE TABLE token_secrets (
    id uuid PRIMARY KEY,
    secret bytea NOT NULL,
    created_at timestamptz NOT NULL
);
