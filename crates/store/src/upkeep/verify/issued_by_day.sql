SELECT id, issued AS stored,
       (SELECT CAST(coalesce(sum(days.issued), 0) AS bigint) FROM template_slots AS days WHERE template_id = templates.id) AS counted
FROM templates
