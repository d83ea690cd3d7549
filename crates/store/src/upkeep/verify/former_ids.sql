SELECT id, CAST(0 AS bigint) AS stored, CAST(1 AS bigint) AS counted
FROM coupons JOIN merged_customers ON merged_customers.customer_id = coupons.customer_id
WHERE means_account AND settle_at IS NULL
