-- A template's terms as one JSON document, which `store` reads and writes. SQLite adds a column that cannot be null
-- only if it has a default.
ALTER TABLE templates ADD COLUMN terms text NOT NULL DEFAULT '';

UPDATE templates SET terms = json_object(
    'format', 1,
    'shop_id', shop_id,
    'name', name,
    'description', description,
    'currency', currency,
    'discount', json(discount),
    'applies_to', applies_to,
    'sku_count', sku_count,
    'min_spend', min_spend,
    'per_customer_limit', per_customer_limit,
    'claimable', json(iif(claimable, 'true', 'false')),
    'starts_at', starts_at,
    'ends_at', ends_at,
    'valid_for_seconds', valid_for_seconds,
    'restore_on_refund', json(iif(restore_on_refund, 'true', 'false'))
);
