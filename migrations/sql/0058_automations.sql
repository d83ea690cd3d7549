CREATE TABLE automations (
    id uuid PRIMARY KEY,
    shop_id {exact_text},
    name text NOT NULL,
    template_id uuid NOT NULL,
    currency text NOT NULL,
    -- As JSON, and then its type and its event's name, for SQL.
    fired_by text NOT NULL,
    kind text NOT NULL,
    event_name {exact_text},
    delay_seconds bigint NOT NULL,
    with_code boolean NOT NULL,
    status text NOT NULL,
    -- These two are by the clock that dates confirmations. The pauses are JSON.
    active_since timestamptz NOT NULL,
    pauses text NOT NULL,
    -- While it is learning of earlier orders: those with lower ids are still to be read.
    unread_before uuid,
    version bigint NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX automations_by_shop ON automations (shop_id, id);
CREATE INDEX automations_by_event ON automations (event_name) WHERE event_name IS NOT NULL;

-- A merge moves neither rewards nor stamps. An account's are those under its own id and its former ones.
CREATE TABLE rewards (
    customer_id {exact_text} NOT NULL,
    automation_id uuid NOT NULL,
    id uuid NOT NULL,
    redemption_id uuid,
    event_id {exact_text},
    status text NOT NULL,
    reason text,
    coupon_id uuid,
    caused_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    version bigint NOT NULL,
    PRIMARY KEY (customer_id, automation_id, id)
);
CREATE INDEX rewards_by_status ON rewards (automation_id, status, id);
CREATE INDEX rewards_due ON rewards (automation_id, due_at) WHERE status = 'pending';

-- What each order adds to a card, as the order now stands.
CREATE TABLE stamps (
    customer_id {exact_text} NOT NULL,
    automation_id uuid NOT NULL,
    redemption_id uuid NOT NULL,
    amount bigint NOT NULL,
    PRIMARY KEY (customer_id, automation_id, redemption_id)
);

-- For a referral code: its automation, and the customer who shares it.
ALTER TABLE codes ADD COLUMN automation_id uuid;
ALTER TABLE codes ADD COLUMN advocate_id {exact_text};

INSERT INTO event_log_marks (name, position) SELECT 'automations', position FROM event_log_marks WHERE name = 'end';
