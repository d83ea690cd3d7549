DO $$
BEGIN
    UPDATE redemptions SET made_by = named::json ->> 'only_shop' WHERE named LIKE '%"only_shop":"%';
    IF to_regclass('current_orders') IS NULL THEN
        DROP INDEX redemptions_current;
        CREATE UNIQUE INDEX redemptions_current ON redemptions (order_id, made_by) WHERE status IN ('held', 'expired', 'confirmed');
    ELSE
        ALTER TABLE current_orders ADD COLUMN made_by text COLLATE "C" NOT NULL DEFAULT '';
        -- The key has the name that the table had when it was made.
        EXECUTE format('ALTER TABLE current_orders DROP CONSTRAINT %I', (
            SELECT conname FROM pg_constraint WHERE conrelid = 'current_orders'::regclass AND contype = 'p'
        ));
        ALTER TABLE current_orders ADD PRIMARY KEY (order_id, made_by);
        WITH of_shops AS MATERIALIZED (SELECT id, made_by FROM redemptions WHERE made_by <> '')
        UPDATE current_orders SET made_by = of_shops.made_by FROM of_shops WHERE of_shops.id = redemption_id;
        PERFORM create_distributed_table('voided_orders', 'order_id', colocate_with => 'current_orders');
    END IF;
END
$$
