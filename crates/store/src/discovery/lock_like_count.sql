INSERT INTO like_counts (template_id, shop_id, likes, last_number)
SELECT id, shop_id, 0, 0 FROM templates WHERE id = $1
ON CONFLICT (template_id) DO UPDATE SET last_number = like_counts.last_number
RETURNING last_number
