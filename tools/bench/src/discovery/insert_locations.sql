INSERT INTO locations (id, shop_id, name, category, latitude, longitude, address, created_at)
SELECT id, 'shop-' || n % $4, 'Branch number ' || n, 'category ' || n % 30, latitude, longitude,
       n % 200 || ' Station Road, 10178 Townsville', now()
FROM unnest($1::uuid[], $2::float8[], $3::float8[]) WITH ORDINALITY AS given (id, latitude, longitude, n)
