-- A run of versions, in one currency, that have the same control group.
CREATE TABLE experiments (
    -- The first of those.
    id uuid PRIMARY KEY,
    campaign_id uuid NOT NULL,
    -- As JSON, oldest first.
    version_ids text NOT NULL,
    shop_id {exact_text},
    currency text NOT NULL,
    basis_points bigint NOT NULL,
    is_list boolean NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    -- As JSON: both sides, as a job last added them up.
    figures text,
    added_up_at timestamptz
);
CREATE INDEX experiments_by_campaign ON experiments (campaign_id);
CREATE INDEX experiments_by_end ON experiments (ends_at);

-- Who was on the list, under the id that they then had. A merge moves neither these nor the orders.
CREATE TABLE experiment_customers (
    customer_id {exact_text} NOT NULL,
    experiment_id uuid NOT NULL,
    is_control boolean NOT NULL,
    assigned_at timestamptz NOT NULL,
    PRIMARY KEY (customer_id, experiment_id)
);
CREATE INDEX experiment_customers_by_side ON experiment_customers (experiment_id, is_control);

CREATE TABLE experiment_orders (
    customer_id {exact_text} NOT NULL,
    experiment_id uuid NOT NULL,
    redemption_id uuid NOT NULL,
    is_control boolean NOT NULL,
    -- Both as the order now stands. The discount is that of the experiment's own versions.
    revenue bigint NOT NULL,
    discount bigint NOT NULL,
    PRIMARY KEY (customer_id, experiment_id, redemption_id)
);
CREATE INDEX experiment_orders_by_experiment ON experiment_orders (experiment_id);
