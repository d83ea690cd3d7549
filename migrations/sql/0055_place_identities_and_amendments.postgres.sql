DO $$
BEGIN
    IF to_regclass('current_orders') IS NOT NULL THEN
        PERFORM create_distributed_table('order_identities', 'redemption_id', colocate_with => 'redemptions');
        PERFORM create_distributed_table('amendments', 'redemption_id', colocate_with => 'redemptions');
        PERFORM create_distributed_table('coupon_identities', 'customer_id', colocate_with => 'coupons');
    END IF;
END
$$
