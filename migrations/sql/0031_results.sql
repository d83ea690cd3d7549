-- Everything before this time has been added to the tables below. Whoever changes them locks this row first.
CREATE TABLE result_progress (
    id integer PRIMARY KEY CHECK (id = 1),
    added_until_micros bigint NOT NULL
);
INSERT INTO result_progress (id, added_until_micros) VALUES (1, 0);

CREATE TABLE result_series (
    -- A hash of the other columns.
    id uuid PRIMARY KEY,
    -- All zeros for every template together.
    template_id uuid NOT NULL,
    -- 'whole', 'shop' or 'code', and which one.
    kind text NOT NULL,
    name {exact_text} NOT NULL,
    currency text NOT NULL
);
CREATE INDEX result_series_by_template ON result_series (template_id, kind, name);

-- Running totals up to the end of each slot in which something happened, so that any period is the difference of two rows.
CREATE TABLE result_totals (
    series_id uuid NOT NULL,
    -- A quarter of an hour, numbered from 1970.
    slot bigint NOT NULL,
    orders bigint NOT NULL,
    revenue bigint NOT NULL,
    discount bigint NOT NULL,
    discount_reversed bigint NOT NULL,
    refunded bigint NOT NULL,
    -- As JSON: how many customers had their latest order when.
    latest_orders text NOT NULL,
    PRIMARY KEY (series_id, slot)
);

-- How many customers ordered in one slot, and next in another. Those who have not come back have a next slot that never comes.
CREATE TABLE result_gaps (
    series_id uuid NOT NULL,
    slot bigint NOT NULL,
    next_slot bigint NOT NULL,
    customers bigint NOT NULL,
    PRIMARY KEY (series_id, slot, next_slot)
);

CREATE TABLE result_customers (
    customer_id {exact_text} NOT NULL,
    template_id uuid NOT NULL,
    -- As JSON: the slot of the customer's latest order in each of the template's series.
    latest_slots text NOT NULL,
    PRIMARY KEY (customer_id, template_id)
);

CREATE TABLE forecasts (
    id uuid PRIMARY KEY,
    shop_id {exact_text},
    status text NOT NULL,
    -- As JSON: the template and its SKUs, until the forecast has run.
    draft text,
    period_start timestamptz NOT NULL,
    period_end timestamptz NOT NULL,
    time_zone text NOT NULL,
    result text,
    attempts bigint NOT NULL,
    -- No other process takes it before this time.
    free_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX forecasts_running ON forecasts (id) WHERE status = 'running';
