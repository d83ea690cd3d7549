-- A template's terms as one JSON document, which `store` reads and writes.
ALTER TABLE templates ADD COLUMN terms text;

-- Version 0.1.0 knows only the columns, and later ones only the document. Whichever was written is copied to the other.
CREATE FUNCTION copy_template_terms() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    document json;
    rfc_3339 constant text := 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"';
BEGIN
    -- In an insert, OLD.terms is null.
    IF NEW.terms IS NOT NULL AND NEW.terms IS DISTINCT FROM OLD.terms THEN
        document := NEW.terms::json;
        NEW.name := document ->> 'name';
        NEW.description := document ->> 'description';
        NEW.currency := document ->> 'currency';
        NEW.discount := document ->> 'discount';
        NEW.applies_to := document ->> 'applies_to';
        NEW.sku_count := (document ->> 'sku_count')::bigint;
        NEW.min_spend := (document ->> 'min_spend')::bigint;
        NEW.valid_for_seconds := (document ->> 'valid_for_seconds')::bigint;
        NEW.restore_on_refund := (document ->> 'restore_on_refund')::boolean;
    ELSE
        -- Terms that have no column are kept.
        NEW.terms := coalesce(NEW.terms, '{"format": 1}')::jsonb || jsonb_build_object(
            'shop_id', NEW.shop_id,
            'name', NEW.name,
            'description', NEW.description,
            'currency', NEW.currency,
            'discount', NEW.discount::jsonb,
            'applies_to', NEW.applies_to,
            'sku_count', NEW.sku_count,
            'min_spend', NEW.min_spend,
            'per_customer_limit', NEW.per_customer_limit,
            'claimable', NEW.claimable,
            'starts_at', to_char(NEW.starts_at AT TIME ZONE 'UTC', rfc_3339),
            'ends_at', to_char(NEW.ends_at AT TIME ZONE 'UTC', rfc_3339),
            'valid_for_seconds', NEW.valid_for_seconds,
            'restore_on_refund', NEW.restore_on_refund
        );
    END IF;
    RETURN NEW;
END
$$;

-- Claims and holds write only `issued` and `budget_used`, and so never run it.
CREATE TRIGGER copy_template_terms
BEFORE INSERT OR UPDATE OF
    terms, shop_id, name, description, currency, discount, applies_to, sku_count, min_spend, per_customer_limit,
    claimable, starts_at, ends_at, valid_for_seconds, restore_on_refund
ON templates FOR EACH ROW EXECUTE FUNCTION copy_template_terms();
