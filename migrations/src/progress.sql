-- Version 0.1.0 made this table in these very words, and refuses to start if it holds a name that it does not know.
CREATE TABLE IF NOT EXISTS "seaql_migrations" ( "version" varchar NOT NULL PRIMARY KEY, "applied_at" {seconds} NOT NULL );

CREATE TABLE IF NOT EXISTS upgrade_steps (
    name text PRIMARY KEY,
    -- The last id that a step in batches has reached; null once the step is done.
    resume_after uuid
);
