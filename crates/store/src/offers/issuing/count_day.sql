INSERT INTO template_days (template_id, day, issued) VALUES ($1, $2, $3)
ON CONFLICT (template_id, day) DO UPDATE SET issued = template_days.issued + excluded.issued
