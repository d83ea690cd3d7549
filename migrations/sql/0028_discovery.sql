CREATE TABLE locations (
    id uuid PRIMARY KEY,
    shop_id {exact_text} NOT NULL REFERENCES shops (id),
    name text NOT NULL,
    category text NOT NULL,
    latitude double precision NOT NULL,
    longitude double precision NOT NULL,
    address text,
    created_at timestamptz NOT NULL
);
CREATE INDEX locations_by_shop ON locations (shop_id, id);

-- The latest changes to locations, numbered in the order of their commits. Each process's index of locations follows them.
CREATE TABLE location_changes (
    number bigint PRIMARY KEY,
    location_id uuid NOT NULL
);

CREATE TABLE follows (
    customer_id {exact_text} NOT NULL,
    shop_id {exact_text} NOT NULL REFERENCES shops (id),
    -- A UUIDv7, so that follows are paged like everything else.
    position uuid NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (customer_id, shop_id)
);

-- Whoever changes a template's likes locks its row here first.
CREATE TABLE like_counts (
    template_id uuid PRIMARY KEY REFERENCES templates (id),
    shop_id {exact_text},
    likes bigint NOT NULL CHECK (likes >= 0),
    last_number bigint NOT NULL
);
CREATE INDEX like_counts_ranked ON like_counts (likes, template_id);
CREATE INDEX like_counts_ranked_in_shop ON like_counts (shop_id, likes, template_id);

CREATE TABLE likes (
    customer_id {exact_text} NOT NULL,
    template_id uuid NOT NULL,
    -- Rises with each like of the template, from 1.
    number bigint NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (customer_id, template_id)
);
-- The condition is always true. It keeps this index from being chosen to find one customer among a template's likes.
CREATE INDEX likes_by_template ON likes (template_id, number) WHERE number > 0;

CREATE TABLE check_ins (
    customer_id {exact_text} NOT NULL,
    -- YYYY-MM.
    month text NOT NULL,
    -- The lowest bit is the first of the month.
    days bigint NOT NULL,
    PRIMARY KEY (customer_id, month)
);

CREATE TABLE given_rewards (
    customer_id {exact_text} NOT NULL,
    streak bigint NOT NULL,
    template_id uuid NOT NULL,
    day text NOT NULL,
    coupon_id uuid NOT NULL,
    -- The coupon as it was issued, without its customer, for a repeat of that day's check-in.
    coupon text NOT NULL,
    PRIMARY KEY (customer_id, streak, template_id)
);

CREATE TABLE template_viewers (
    template_id uuid NOT NULL REFERENCES templates (id),
    -- A UTC day (YYYY-MM-DD), or 'all'.
    period text NOT NULL,
    -- A HyperLogLog in the format of Apache DataSketches, and its estimate.
    sketch bytea NOT NULL,
    viewers bigint NOT NULL,
    PRIMARY KEY (template_id, period)
);

-- The texts of the last hour, which the limits count.
CREATE TABLE sign_in_texts (
    id uuid PRIMARY KEY,
    phone {exact_text} NOT NULL,
    address {exact_text} NOT NULL,
    -- Null once the code has been used or replaced, or has had too many wrong tries.
    code_hash bytea,
    wrong_tries bigint NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX sign_in_texts_by_phone ON sign_in_texts (phone, created_at);
CREATE INDEX sign_in_texts_by_address ON sign_in_texts (address, created_at);
CREATE INDEX sign_in_texts_by_time ON sign_in_texts (created_at);

CREATE TABLE customer_sessions (
    token_hash bytea PRIMARY KEY,
    customer_id {exact_text} NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX customer_sessions_by_customer ON customer_sessions (customer_id);
CREATE INDEX customer_sessions_by_expiry ON customer_sessions (expires_at);

CREATE TABLE discovery_settings (
    name text PRIMARY KEY,
    document text NOT NULL
);
