-- None of this reads or rewrites a row.
ALTER TABLE templates ALTER COLUMN terms SET NOT NULL;
DROP TRIGGER copy_template_terms ON templates;
DROP FUNCTION copy_template_terms;
ALTER TABLE templates
    DROP CONSTRAINT templates_have_terms,
    DROP COLUMN name,
    DROP COLUMN description,
    DROP COLUMN currency,
    DROP COLUMN discount,
    DROP COLUMN applies_to,
    DROP COLUMN sku_count,
    DROP COLUMN min_spend,
    DROP COLUMN valid_for_seconds,
    DROP COLUMN restore_on_refund;
