-- A step in batches that had only begun has an id to resume after. It is safe to run again from its start.
INSERT INTO seaql_migrations (version, applied_at) SELECT name, 0 FROM upgrade_steps WHERE resume_after IS NULL;
DELETE FROM seaql_migrations WHERE version = 'upgrade_to_0.2.0';
DROP TABLE upgrade_steps;
