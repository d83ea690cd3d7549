-- The shops whose new templates an owner must approve, and '' for the platform.
CREATE TABLE issuers_needing_approval (issuer {exact_text} PRIMARY KEY);

-- It has one row, from the first time that an identity is sent.
CREATE TABLE identity_secret (
    id integer PRIMARY KEY CHECK (id = 1),
    secret bytea NOT NULL
);

-- The keyed hashes of the identities that came with an order, and with a claim.
CREATE TABLE order_identities (
    identity uuid NOT NULL,
    redemption_id uuid NOT NULL,
    PRIMARY KEY (identity, redemption_id)
);
CREATE TABLE coupon_identities (
    customer_id {exact_text} NOT NULL,
    coupon_id uuid NOT NULL,
    identity uuid NOT NULL,
    template_id uuid NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (customer_id, coupon_id, identity)
);
CREATE INDEX coupon_identities_by_identity ON coupon_identities (identity);

CREATE TABLE amendments (
    redemption_id uuid NOT NULL,
    amendment_id {exact_text} NOT NULL,
    -- From 1.
    number bigint NOT NULL,
    -- A hash of the cart, to recognise a repeat by, and the reply that a repeat gets.
    request text NOT NULL,
    reply text NOT NULL,
    -- The order's column of this name, until this amendment.
    contents bytea NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (redemption_id, amendment_id)
);
CREATE INDEX amendments_by_time ON amendments (created_at);

ALTER TABLE redemptions ADD COLUMN amendments bigint NOT NULL DEFAULT 0;
-- When a late confirmation took again what the hold had given back.
ALTER TABLE redemptions ADD COLUMN retaken_at timestamptz;
-- A merge or an erasure gave it to this customer, so their limits were not asked about it.
ALTER TABLE redemptions ADD COLUMN was_moved boolean NOT NULL DEFAULT false;
-- What it gave when the order was paid, once an amendment has changed `amount`.
ALTER TABLE redemption_coupons ADD COLUMN first_amount bigint;
-- The coupon was presented by its own code, and so may be another customer's than the order's.
ALTER TABLE redemption_coupons ADD COLUMN is_presented boolean NOT NULL DEFAULT false;
-- Its own code, once one is asked for, and its grant's metadata as JSON.
ALTER TABLE coupons ADD COLUMN code {exact_text};
ALTER TABLE coupons ADD COLUMN metadata text;
-- As JSON: what the grant says of its coupon.
ALTER TABLE waiting_grants ADD COLUMN particulars text NOT NULL DEFAULT '{}';
