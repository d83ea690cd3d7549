DO $$
BEGIN
    IF to_regclass('current_orders') IS NOT NULL THEN
        PERFORM create_distributed_table('experiment_customers', 'customer_id', colocate_with => 'coupons');
        PERFORM create_distributed_table('experiment_orders', 'customer_id', colocate_with => 'coupons');
    END IF;
END
$$
