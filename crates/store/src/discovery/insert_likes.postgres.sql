INSERT INTO likes (template_id, number, created_at, customer_id)
SELECT $1, $2 + place, $3, customer_id FROM json_array_elements_text($4::text::json) WITH ORDINALITY AS given (customer_id, place)
ON CONFLICT DO NOTHING
