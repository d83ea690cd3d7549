-- All background work. A row is written in the transaction that causes the work, and deleted in the one that ends it.
CREATE TABLE jobs (
    -- What it works on, or the nil UUID for a job of the whole installation.
    subject uuid NOT NULL,
    kind text NOT NULL,
    shop_id {exact_text},
    -- When a worker may take it. While one has it, that is the end of its lease.
    due_at timestamptz NOT NULL,
    owner uuid,
    -- The earliest time for which it has been asked for again while a worker had it.
    again_at timestamptz,
    -- How often it has been taken since it last got on.
    attempts bigint NOT NULL DEFAULT 0,
    cursor text,
    last_error text,
    failing_since timestamptz,
    -- When due_at was worked out, which shows whether the clock was wrong then.
    scheduled_at timestamptz NOT NULL,
    PRIMARY KEY (subject, kind)
);
CREATE INDEX jobs_due ON jobs (due_at);
CREATE INDEX jobs_by_schedule ON jobs (scheduled_at);
CREATE INDEX jobs_failing ON jobs (failing_since) WHERE failing_since IS NOT NULL;

-- The work that is under way. A job that finds itself early works out when it is due.
INSERT INTO jobs (subject, kind, shop_id, due_at, scheduled_at)
SELECT subject, kind, (SELECT shop_id FROM templates WHERE id = template_id), due_at, '1970-01-01T00:00:00+00:00'
FROM (
    SELECT template_id AS subject, 'announce_starts_and_ends' AS kind, template_id, min(due_at) AS due_at
    FROM template_alarms GROUP BY template_id
    UNION ALL SELECT id, 'import_codes', template_id, due_at FROM code_imports WHERE due_at IS NOT NULL
) AS timed;

INSERT INTO jobs (subject, kind, shop_id, due_at, scheduled_at)
SELECT subject, kind, shop_id, '1970-01-01T00:00:00+00:00', '1970-01-01T00:00:00+00:00'
FROM (
    SELECT id AS subject, 'advance_distributions' AS kind, shop_id FROM distributions WHERE due_at IS NOT NULL
    UNION ALL SELECT id, 'run_forecasts', shop_id FROM forecasts WHERE status = 'running'
    UNION ALL SELECT id, 'deliver_webhooks', shop_id FROM webhooks WHERE disabled_because IS NULL
    UNION ALL SELECT batch.id, 'generate_codes', shop_id
        FROM code_batches AS batch JOIN templates ON templates.id = template_id WHERE generated < requested
    UNION ALL SELECT code_id, 'revoke_coupons_of_codes', shop_id
        FROM code_revocations JOIN templates ON templates.id = template_id WHERE finished_at IS NULL
    UNION ALL SELECT id, 'extend_coupons', shop_id FROM templates WHERE id IN (SELECT template_id FROM coupon_extensions)
    UNION ALL SELECT id, 'resume_waiting_grants', shop_id FROM templates WHERE id IN (SELECT template_id FROM waiting_grants)
) AS waiting;

-- Each kind of work had its own way to be found and leased.
DELETE FROM outbox WHERE lane <> 'events';
DROP INDEX outbox_by_lane;
ALTER TABLE outbox DROP COLUMN lane;
ALTER TABLE event_log_marks DROP COLUMN leased_until;
ALTER TABLE webhooks DROP COLUMN free_at;
ALTER TABLE forecasts DROP COLUMN free_at;
ALTER TABLE forecasts DROP COLUMN attempts;
DROP INDEX erasures_due;
ALTER TABLE erasures DROP COLUMN due_at;
CREATE INDEX erasures_unfinished ON erasures (id) WHERE finished_at IS NULL;
DROP INDEX template_alarms_due;
DROP INDEX code_revocations_unfinished;
