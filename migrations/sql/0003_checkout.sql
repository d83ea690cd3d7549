CREATE TABLE code_batches (
    id uuid PRIMARY KEY,
    template_id uuid NOT NULL REFERENCES templates (id),
    requested bigint NOT NULL,
    generated bigint NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX code_batches_unfinished ON code_batches (template_id) WHERE generated < requested;

CREATE TABLE codes (
    id uuid PRIMARY KEY,
    template_id uuid NOT NULL REFERENCES templates (id),
    -- In capitals.
    code {exact_text} NOT NULL,
    -- Set for a single-use code, and null for a shared one.
    batch_id uuid,
    -- The customer who has used a single-use code. It only changes under its template's lock.
    used_by {exact_text},
    -- Whether typing the code finds this row: no longer once it is disabled, or another template has taken it over.
    is_current boolean NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX codes_current ON codes (code) WHERE is_current;
CREATE INDEX codes_former ON codes (code) WHERE NOT is_current;
CREATE INDEX codes_by_template ON codes (template_id, id);
CREATE INDEX coupons_by_code ON coupons (source_id, id) WHERE source = 'code';

CREATE TABLE redemptions (
    id uuid PRIMARY KEY,
    order_id {exact_text} NOT NULL,
    customer_id {exact_text} NOT NULL,
    -- A lapsed hold stays 'held' until a transaction has given back what it took.
    status text NOT NULL,
    -- The coupons and codes that the request named, the cart, the price and the refunds so far, each as JSON.
    named text NOT NULL,
    cart text NOT NULL,
    price text NOT NULL,
    returned text NOT NULL,
    metadata text NOT NULL,
    expires_at timestamptz NOT NULL,
    confirmed_at timestamptz,
    version bigint NOT NULL,
    created_at timestamptz NOT NULL
);
-- An expired hold can still be confirmed, so it is the order's one redemption until it is replaced or released.
CREATE UNIQUE INDEX redemptions_current ON redemptions (order_id) WHERE status IN ('held', 'expired', 'confirmed');
CREATE INDEX redemptions_by_order ON redemptions (order_id, id);
CREATE INDEX redemptions_by_customer ON redemptions (customer_id, id);
CREATE INDEX redemptions_held ON redemptions (expires_at) WHERE status = 'held';

-- A redemption has at most one coupon of each template.
CREATE TABLE redemption_coupons (
    redemption_id uuid NOT NULL REFERENCES redemptions (id),
    -- No foreign key: checking one would make every hold of a template share a lock on its row.
    template_id uuid NOT NULL,
    coupon_id uuid NOT NULL,
    code_id uuid,
    amount bigint NOT NULL,
    reversed bigint NOT NULL,
    -- Whether a refund has put the coupon back in the wallet.
    restored boolean NOT NULL,
    PRIMARY KEY (redemption_id, template_id),
    CHECK (reversed BETWEEN 0 AND amount)
);
CREATE INDEX redemption_coupons_by_template ON redemption_coupons (template_id, redemption_id);
CREATE INDEX redemption_coupons_by_code ON redemption_coupons (code_id, redemption_id) WHERE code_id IS NOT NULL;

-- The shops that have a line in the cart.
CREATE TABLE redemption_shops (
    shop_id {exact_text} NOT NULL,
    redemption_id uuid NOT NULL REFERENCES redemptions (id),
    PRIMARY KEY (shop_id, redemption_id)
);

CREATE TABLE refunds (
    redemption_id uuid NOT NULL REFERENCES redemptions (id),
    refund_id {exact_text} NOT NULL,
    -- As JSON: what was asked for, to recognise a repeat by, and the reply that a repeat gets.
    request text NOT NULL,
    reply text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (redemption_id, refund_id)
);

-- Only ever added to. Ids sort exactly as occurred_at does.
CREATE TABLE ledger_entries (
    id uuid PRIMARY KEY,
    kind text NOT NULL,
    occurred_at timestamptz NOT NULL,
    order_id {exact_text} NOT NULL,
    redemption_id uuid NOT NULL,
    refund_id {exact_text},
    line_id {exact_text} NOT NULL,
    -- The line's shop, whoever funds the discount.
    shop_id {exact_text},
    template_id uuid NOT NULL,
    coupon_id uuid NOT NULL,
    funder text NOT NULL,
    currency text NOT NULL,
    amount bigint NOT NULL
);
CREATE INDEX ledger_entries_by_shop ON ledger_entries (shop_id, id);
CREATE INDEX ledger_entries_by_template ON ledger_entries (template_id, id);

-- No entry will ever be added with an earlier time than this, even if the clock steps back.
CREATE TABLE ledger_seal (
    id integer PRIMARY KEY CHECK (id = 1),
    sealed_at_micros bigint NOT NULL
);
INSERT INTO ledger_seal (id, sealed_at_micros) VALUES (1, 0);
