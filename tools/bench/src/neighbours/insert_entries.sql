INSERT INTO ledger_entries (id, kind, occurred_at, order_id, redemption_id, line_id, shop_id, template_id, coupon_id, funder, currency, amount)
SELECT id, 'confirmation', now() - number * interval '1 minute', number::text, id, '0', 'busy', '{template_id}', id, 'shop', 'EUR', 100
FROM (SELECT number, lpad(to_hex(number), 32, '0')::uuid AS id FROM generate_series(1, 500000) AS number) AS numbered
