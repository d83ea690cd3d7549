-- Whether a code stopped being current because another template took its text over, and not because it was disabled.
ALTER TABLE codes ADD COLUMN is_taken_over boolean NOT NULL DEFAULT FALSE;

-- The revoking of a code's unused coupons, which goes through them in the order of their ids.
CREATE TABLE code_revocations (
    code_id uuid PRIMARY KEY,
    template_id uuid NOT NULL,
    last_coupon_id uuid,
    revoked bigint NOT NULL,
    held bigint NOT NULL,
    finished_at timestamptz,
    created_at timestamptz NOT NULL
);
CREATE INDEX code_revocations_unfinished ON code_revocations (code_id) WHERE finished_at IS NULL;
CREATE INDEX code_batches_by_template ON code_batches (template_id, id);
