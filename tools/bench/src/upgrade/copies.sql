-- Copies the order 1042 of the fixture of 0.2.0, with its two uses, its refund and its five ledger entries, and then its first coupon.
CREATE TABLE numbers AS
WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {coupons})
SELECT n, {id_of_n} AS new_id FROM counted;
CREATE UNIQUE INDEX numbers_in_order ON numbers (n);
CREATE TABLE model AS SELECT * FROM redemptions WHERE order_id = '1042';

INSERT INTO redemptions
SELECT new_id, 'order-' || n, 'customer-' || n, status, named, cart, price, returned, metadata, expires_at, confirmed_at, version, created_at
FROM model, numbers WHERE n <= {orders};

INSERT INTO redemption_shops
SELECT shop_id, new_id FROM redemption_shops JOIN model ON model.id = redemption_id, numbers WHERE n <= {orders};

INSERT INTO redemption_coupons
SELECT new_id, template_id, coupon_id, code_id, amount, reversed, restored
FROM redemption_coupons JOIN model ON model.id = redemption_id, numbers WHERE n <= {orders};

INSERT INTO refunds
SELECT new_id, refund_id, request, reply, refunds.created_at
FROM refunds JOIN model ON model.id = redemption_id, numbers WHERE n <= {orders};

INSERT INTO ledger_entries
SELECT of_entry.new_id, kind, occurred_at, 'order-' || of_order.n, of_order.new_id, refund_id, line_id, shop_id, template_id, coupon_id,
    funder, currency, amount
FROM (SELECT *, row_number() OVER (ORDER BY id) AS place FROM ledger_entries WHERE order_id = '1042') AS entries
CROSS JOIN numbers AS of_order
JOIN numbers AS of_entry ON of_entry.n = (of_order.n - 1) * 5 + place
WHERE of_order.n <= {orders};

INSERT INTO coupons (id, template_id, customer_id, status, source, valid_from, expires_at, version, created_at)
SELECT new_id, template_id, 'customer-' || n, CASE WHEN n <= {orders} THEN 'redeemed' ELSE 'available' END, source, valid_from,
    expires_at, version, created_at
FROM (SELECT * FROM coupons ORDER BY id LIMIT 1) AS coupon, numbers;

DROP TABLE numbers;
DROP TABLE model;
ANALYZE;
