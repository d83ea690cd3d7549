UPDATE redemptions SET made_by = named ->> 'only_shop' WHERE named ->> 'only_shop' IS NOT NULL;
DROP INDEX redemptions_current;
CREATE UNIQUE INDEX redemptions_current ON redemptions (order_id, made_by) WHERE status IN ('held', 'expired', 'confirmed');
