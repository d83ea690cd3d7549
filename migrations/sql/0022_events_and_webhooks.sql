-- The retained log. One process at a time moves rows here from the outbox and numbers them, so no writer waits for a number,
-- and no entry ever appears behind another.
CREATE TABLE event_log (
    position bigint PRIMARY KEY,
    -- The type of its events, which may be thousands.
    name text NOT NULL,
    event_count bigint NOT NULL,
    payload text NOT NULL,
    trace_parent text,
    logged_at timestamptz NOT NULL
);
CREATE INDEX event_log_by_time ON event_log (logged_at);

-- The shops that may see some event of an entry.
CREATE TABLE event_log_shops (
    shop_id {exact_text} NOT NULL,
    position bigint NOT NULL,
    PRIMARY KEY (shop_id, position)
);
CREATE INDEX event_log_shops_by_position ON event_log_shops (position);

-- The last position that has been written ('end'), deleted ('cleared') and sent to Kafka ('kafka').
CREATE TABLE event_log_marks (
    name text PRIMARY KEY,
    position bigint NOT NULL,
    -- Until when Kafka's is left to the relay that took it.
    leased_until timestamptz
);
INSERT INTO event_log_marks (name, position) VALUES ('end', 0), ('cleared', 0), ('kafka', 0);

-- The starts and ends of templates that are still to be announced.
CREATE TABLE template_alarms (
    template_id uuid NOT NULL,
    is_end boolean NOT NULL,
    due_at timestamptz NOT NULL,
    PRIMARY KEY (template_id, is_end)
);
CREATE INDEX template_alarms_due ON template_alarms (due_at);

-- When to announce that the coupon is expiring. It is cleared once that is done.
ALTER TABLE coupons ADD COLUMN remind_at timestamptz;

CREATE TABLE webhooks (
    id uuid PRIMARY KEY,
    shop_id {exact_text} REFERENCES shops (id),
    url text NOT NULL,
    -- A JSON array, or null for every type.
    types text,
    secret text NOT NULL,
    -- After a rotation, this signs too, until the time below.
    former_secret text,
    former_secret_until timestamptz,
    -- The next event of the log to try.
    next_entry bigint NOT NULL,
    next_index bigint NOT NULL,
    -- Null while it is enabled.
    disabled_because text,
    failures_in_a_row bigint NOT NULL,
    failing_since timestamptz,
    last_error text,
    last_error_at timestamptz,
    last_success_at timestamptz,
    given_up bigint NOT NULL,
    -- The receiver is down, or has asked for a pause.
    paused_until timestamptz,
    -- A worker has it until this.
    free_at timestamptz NOT NULL,
    -- Grows whenever a worker takes it or a merchant changes it, so that an overtaken worker records nothing.
    turn bigint NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX webhooks_by_shop ON webhooks (shop_id, id);

CREATE TABLE webhook_retries (
    webhook_id uuid NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    entry bigint NOT NULL,
    event_index bigint NOT NULL,
    failures bigint NOT NULL,
    first_failed_at timestamptz NOT NULL,
    -- When due_at was worked out, which shows whether the clock was wrong then.
    scheduled_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    PRIMARY KEY (webhook_id, entry, event_index)
);
CREATE INDEX webhook_retries_due ON webhook_retries (webhook_id, due_at);

CREATE TABLE webhook_attempts (
    webhook_id uuid NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    id uuid NOT NULL,
    event_id uuid NOT NULL,
    event_type text NOT NULL,
    outcome text NOT NULL,
    status integer,
    duration_ms bigint NOT NULL,
    reply text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (webhook_id, id)
);
