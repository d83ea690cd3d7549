-- Sets the alarms for the starts and ends that are still to come. Nothing else uses the database, so one batch does all.
INSERT INTO template_alarms (template_id, is_end, due_at)
SELECT id, is_end, due_at
FROM (SELECT id, ended_at, false AS is_end, starts_at AS due_at FROM templates UNION ALL SELECT id, ended_at, true, ends_at FROM templates)
WHERE id > $1 AND ended_at IS NULL AND unixepoch(due_at) > unixepoch()
