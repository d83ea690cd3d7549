-- The shop whose own key made the order, or '' for the platform. Each has order ids of its own.
ALTER TABLE redemptions ADD COLUMN made_by {exact_text} NOT NULL DEFAULT '';

-- No hold of these orders succeeds, however late it comes.
CREATE TABLE voided_orders (
    order_id {exact_text} NOT NULL,
    made_by {exact_text} NOT NULL,
    voided_at timestamptz NOT NULL,
    PRIMARY KEY (order_id, made_by)
);
