-- The log has no id, and this is a null of the right type.
SELECT (SELECT id FROM webhooks LIMIT 0) AS id, last.position - cleared.position AS stored,
       (SELECT count(*) FROM event_log WHERE position <= last.position) AS counted
FROM event_log_marks AS last, event_log_marks AS cleared
WHERE last.name = 'end' AND cleared.name = 'cleared'
