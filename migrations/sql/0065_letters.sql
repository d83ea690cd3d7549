-- Mail to staff. A row outlives its sending, for its link and so that a notice is not sent twice in a day.
CREATE TABLE letters (
    id uuid PRIMARY KEY,
    person_id uuid NOT NULL,
    topic text NOT NULL,
    -- The template or the webhook, or else the person.
    about uuid NOT NULL,
    -- Its link works for as long as this does: the hash of an invitation's own link, or of the password's hash.
    stands_for bytea,
    token_hash bytea,
    sent_at timestamptz,
    created_at timestamptz NOT NULL
);
CREATE INDEX letters_by_person ON letters (person_id, created_at);
CREATE INDEX letters_by_token ON letters (token_hash) WHERE token_hash IS NOT NULL;

ALTER TABLE webhooks ADD COLUMN content_type text NOT NULL DEFAULT 'application/json';
