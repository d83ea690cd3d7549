-- Counts the clients of this database that have one of the names in $1. The server hides the type of another role's
-- connection, and its own processes have no role.
SELECT count(*)
FROM pg_stat_activity
WHERE datname = current_database()
    AND pid <> pg_backend_pid()
    AND usesysid IS NOT NULL
    AND coalesce(backend_type, 'client backend') = 'client backend'
    AND application_name = ANY ($1)
