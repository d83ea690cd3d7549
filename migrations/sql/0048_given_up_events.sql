-- The places in the log of the events that `webhooks.given_up` counts, so that a replay can take them off the count.
CREATE TABLE webhook_given_up_events (
    webhook_id uuid NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    entry bigint NOT NULL,
    event_index bigint NOT NULL,
    PRIMARY KEY (webhook_id, entry, event_index)
);
