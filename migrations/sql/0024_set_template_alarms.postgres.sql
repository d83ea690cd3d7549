-- Sets the alarms of the next 5,000 templates after $1, for the starts and ends that are still to come.
WITH batch AS (
    SELECT id, starts_at, ends_at, ended_at FROM templates WHERE id > $1 ORDER BY id LIMIT 5000
), added AS (
    INSERT INTO template_alarms (template_id, is_end, due_at)
    SELECT id, is_end, due_at
    FROM batch, LATERAL (VALUES (false, starts_at), (true, ends_at)) AS alarm (is_end, due_at)
    WHERE ended_at IS NULL AND due_at > now()
    ON CONFLICT DO NOTHING
)
SELECT id FROM batch ORDER BY id DESC LIMIT 1
