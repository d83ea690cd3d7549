-- A session of this database that waits for a lock. The instant in which a table's file grows is left out: any two
-- inserts can meet there.
SELECT pid
FROM pg_stat_activity
WHERE datname = current_database() AND wait_event_type = 'Lock' AND wait_event <> 'extend'
LIMIT 1
