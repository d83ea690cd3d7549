-- {orders} confirmed orders of four lines, evenly over the last 90 days, with one template of the platform. Each has one of
-- its codes, and lines of two of five shops. A customer has three orders on average, at scattered times.
CREATE TEMPORARY TABLE made ON COMMIT DROP AS
SELECT number, to_timestamp(ms / 1000.0) AS time, lpad(to_hex(ms), 12, '0') || '70008' || lpad(to_hex(number), 14, '0') AS prefix,
       ARRAY['shop-' || number % 5, 'shop-' || (number + 1) % 5] AS shops
FROM generate_series(1::bigint, {orders}) AS number,
     LATERAL (SELECT extract(epoch FROM date_trunc('second', now()))::bigint * 1000 - ({orders} - number + 1) * 7776000000 / {orders}) AS at (ms);

INSERT INTO redemptions (id, order_id, customer_id, status, named, cart, price, returned, metadata, expires_at, confirmed_at, version, created_at)
SELECT (prefix || '0')::uuid, number, 'customer-' || abs(hashint8(number)::bigint) % ({orders} / 3), 'confirmed', '{"coupon_ids":[],"codes":[]}',
       format('{"currency":"EUR","lines":[' || (
           SELECT string_agg('{"id":"' || line || '","shop_id":"%' || 1 + line / 2 || '$s","sku":null,"unit_price":1000,"quantity":1,"kind":"goods"}', ',')
           FROM generate_series(0, 3) AS line) || ']}', shops[1], shops[2]),
       '{"subtotal":4000,"discount":400,"total":3600,"applied":[],"unusable":[],"lines":[' || (
           SELECT string_agg('{"id":"' || line || '","discount":100,"allocations":[{"template_id":"{template_id}","funder":"platform","amount":100}]}', ',')
           FROM generate_series(0, 3) AS line) || ']}',
       '{}', '{}', time, time, 1, time
FROM made;

INSERT INTO redemption_coupons (redemption_id, template_id, coupon_id, code_id, amount, reversed, restored)
SELECT (prefix || '0')::uuid, '{template_id}', (prefix || '0')::uuid, codes[1 + number % cardinality(codes)], 400, 0, false
FROM made, (SELECT array_agg(id) AS codes FROM codes WHERE template_id = '{template_id}') AS own;

INSERT INTO ledger_entries (id, kind, occurred_at, order_id, redemption_id, line_id, shop_id, template_id, coupon_id, funder, currency, amount)
SELECT (prefix || line)::uuid, 'confirmation', time, number, (prefix || '0')::uuid, line, shops[1 + line / 2], '{template_id}', (prefix || '0')::uuid, 'platform', 'EUR', 100
FROM made, generate_series(0, 3) AS line;
