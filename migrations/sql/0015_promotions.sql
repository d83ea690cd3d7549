-- A copy of the term, for finding an issuer's automatic templates.
ALTER TABLE templates ADD COLUMN automatic boolean NOT NULL DEFAULT FALSE;
ALTER TABLE templates ADD COLUMN archived boolean NOT NULL DEFAULT FALSE;

-- Unused coupons that are still to follow their template's end. They are gone through in the order of their ids.
CREATE TABLE coupon_extensions (
    id uuid PRIMARY KEY,
    template_id uuid NOT NULL,
    old_end timestamptz NOT NULL,
    new_end timestamptz NOT NULL,
    last_coupon_id uuid
);
