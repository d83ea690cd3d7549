CREATE TABLE shops (
    id {exact_text} PRIMARY KEY,
    -- A UUIDv7, so that shops are paged like everything else.
    position uuid NOT NULL UNIQUE,
    name text NOT NULL,
    created_at timestamptz NOT NULL
);

CREATE TABLE api_keys (
    id uuid PRIMARY KEY,
    role text NOT NULL,
    shop_id {exact_text} REFERENCES shops (id),
    name text,
    secret_hash bytea NOT NULL UNIQUE,
    -- The first operator key, or one from the settings.
    made_at_start boolean NOT NULL,
    revoked_at timestamptz,
    created_at timestamptz NOT NULL,
    CHECK ((role = 'shop') = (shop_id IS NOT NULL))
);

CREATE TABLE templates (
    id uuid PRIMARY KEY,
    shop_id {exact_text} REFERENCES shops (id),
    name text NOT NULL,
    -- The name in lower case. SQLite can only fold ASCII, so searches would differ between the databases.
    search_name text NOT NULL,
    description text NOT NULL,
    metadata text NOT NULL,
    currency text NOT NULL,
    discount text NOT NULL,
    applies_to text NOT NULL,
    sku_count bigint,
    min_spend bigint NOT NULL,
    stock bigint,
    issued bigint NOT NULL,
    per_customer_limit bigint,
    budget bigint,
    budget_used bigint NOT NULL,
    claimable boolean NOT NULL,
    pinned boolean NOT NULL,
    paused boolean NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    ended_at timestamptz,
    valid_for_seconds bigint,
    restore_on_refund boolean NOT NULL,
    version bigint NOT NULL,
    created_at timestamptz NOT NULL,
    CHECK (issued >= 0 AND (stock IS NULL OR issued <= stock)),
    CHECK (budget_used >= 0 AND (budget IS NULL OR budget_used <= budget))
);
CREATE INDEX templates_by_shop ON templates (shop_id, id);
CREATE INDEX templates_pinned ON templates (ends_at) WHERE pinned;

CREATE TABLE template_skus (
    template_id uuid NOT NULL REFERENCES templates (id),
    sku {exact_text} NOT NULL,
    PRIMARY KEY (template_id, sku)
);
CREATE INDEX template_skus_by_sku ON template_skus (sku, template_id);

-- `templates.issued`, by the UTC day (YYYY-MM-DD) of each coupon's issue.
CREATE TABLE template_days (
    template_id uuid NOT NULL REFERENCES templates (id),
    day text NOT NULL,
    issued bigint NOT NULL,
    PRIMARY KEY (template_id, day)
);

-- No template will ever be created with an id dated at or before this time. The Bloom filter's watermark rests on it.
CREATE TABLE template_id_floor (
    id integer PRIMARY KEY CHECK (id = 1),
    floor_ms bigint NOT NULL
);
INSERT INTO template_id_floor (id, floor_ms) VALUES (1, 0);

-- What the cache must still be told. A mark commits with its change, so a crash cannot lose it.
CREATE TABLE cache_marks (
    id {serial_key},
    template_id uuid NOT NULL,
    shop_id {exact_text},
    kind text NOT NULL
);

CREATE TABLE coupons (
    id uuid PRIMARY KEY,
    template_id uuid NOT NULL REFERENCES templates (id),
    customer_id {exact_text} NOT NULL,
    status text NOT NULL,
    source text NOT NULL,
    -- The distribution or the code that issued it.
    source_id uuid,
    -- The id of the message that granted it.
    grant_id {exact_text},
    -- While it is held: when the hold lapses, and what the coupon then becomes ('available', 'revoked' or 'void').
    held_until timestamptz,
    status_after_hold text,
    valid_from timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    version bigint NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX coupons_by_customer ON coupons (customer_id, template_id);
CREATE INDEX coupons_by_template ON coupons (template_id, id);
CREATE UNIQUE INDEX coupons_by_grant ON coupons (grant_id, template_id) WHERE grant_id IS NOT NULL;

CREATE TABLE idempotency_records (
    -- SHA-256 of the key and its scope.
    key_hash bytea PRIMARY KEY,
    request_hash bytea NOT NULL,
    status integer NOT NULL,
    body text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX idempotency_records_by_age ON idempotency_records (created_at);

CREATE TABLE outbox (
    id {serial_key},
    lane text NOT NULL,
    payload text NOT NULL,
    trace_parent text,
    -- A relay that takes the row moves this ahead, so that other relays leave it alone unless that one dies.
    available_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX outbox_by_lane ON outbox (lane, id);

CREATE TABLE audit_records (
    id uuid PRIMARY KEY,
    key_id uuid NOT NULL REFERENCES api_keys (id),
    role text NOT NULL,
    -- The shop whose resource changed, whoever changed it.
    shop_id {exact_text},
    action text NOT NULL,
    resource_id {exact_text} NOT NULL,
    -- The template that the resource is, or belongs to.
    template_id uuid,
    details text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX audit_records_by_shop ON audit_records (shop_id, id);
CREATE INDEX audit_records_by_resource ON audit_records (resource_id, id);
CREATE INDEX audit_records_by_template ON audit_records (template_id, id);
