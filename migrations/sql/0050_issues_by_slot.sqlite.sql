-- `templates.issued`, by the quarter of an hour of each coupon's issue, numbered from 1970. Every zone's days start on one.
CREATE TABLE template_slots (
    template_id uuid NOT NULL REFERENCES templates (id),
    slot bigint NOT NULL,
    issued bigint NOT NULL,
    PRIMARY KEY (template_id, slot)
);

INSERT INTO template_slots (template_id, slot, issued)
SELECT template_id, unixepoch(created_at) / 900, count(*) FILTER (WHERE status <> 'revoked')
FROM coupons GROUP BY 1, 2;

DROP TABLE template_days;
