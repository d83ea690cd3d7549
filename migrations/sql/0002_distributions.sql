CREATE TABLE distributions (
    id uuid PRIMARY KEY,
    template_id uuid NOT NULL REFERENCES templates (id),
    shop_id {exact_text},
    -- Null while the file is being stored: until then nobody sees the distribution, and nothing is granted.
    status text,
    name text,
    -- SHA-256 of the file and of the rows that were read from it.
    file_hash bytea NOT NULL,
    dry_run boolean NOT NULL,
    -- Whether it was a dry run before it was started for real.
    was_rehearsed boolean NOT NULL,
    row_count bigint NOT NULL,
    granted bigint NOT NULL,
    skipped bigint NOT NULL,
    rejected bigint NOT NULL,
    next_chunk integer NOT NULL,
    revoked bigint NOT NULL,
    -- The last of the template's coupons that the revocation has looked at.
    revoked_up_to uuid,
    failure text,
    -- When the sweeper should look at it; null once there is nothing left to do.
    due_at timestamptz,
    trace_parent text,
    send_at timestamptz,
    started_at timestamptz,
    finished_at timestamptz,
    version bigint NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX distributions_by_template ON distributions (template_id, id);
CREATE INDEX distributions_by_shop ON distributions (shop_id, id);
CREATE INDEX distributions_due ON distributions (due_at) WHERE due_at IS NOT NULL;

-- Rows that are still to be served, or that a cancellation left unserved, as a JSON array of [number, customer id, reason].
CREATE TABLE distribution_chunks (
    distribution_id uuid NOT NULL REFERENCES distributions (id),
    number integer NOT NULL,
    content text NOT NULL,
    PRIMARY KEY (distribution_id, number)
);

-- The rows of a served chunk that were not granted, in the same form.
CREATE TABLE distribution_reports (
    distribution_id uuid NOT NULL REFERENCES distributions (id),
    number integer NOT NULL,
    content text NOT NULL,
    PRIMARY KEY (distribution_id, number)
);

-- Grants that arrived while their template was paused.
CREATE TABLE waiting_grants (
    template_id uuid NOT NULL REFERENCES templates (id),
    grant_id {exact_text} NOT NULL,
    -- A UUIDv7, so that they are served in the order in which they came.
    position uuid NOT NULL,
    customer_id {exact_text} NOT NULL,
    PRIMARY KEY (template_id, grant_id)
);
CREATE INDEX waiting_grants_in_order ON waiting_grants (template_id, position);
