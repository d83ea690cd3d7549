-- Each session of Couponry turns enable_seqscan off, and from version 0.3.0 on says how many steps its schema has. Any other
-- client, such as psql or pg_restore, writes as before. The condition is all that a statement pays for.
CREATE OR REPLACE FUNCTION refuse_earlier_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE read_only_sql_transaction USING
        MESSAGE = 'a later version of Couponry has migrated this database; stop this process',
        HINT = 'A client that is not Couponry must turn enable_seqscan on.';
END
$$;

DO $$
DECLARE
    guarded regclass;
BEGIN
    FOR guarded IN SELECT to_regclass(name) FROM unnest('{tables}'::text[]) AS name WHERE to_regclass(name) IS NOT NULL LOOP
        EXECUTE format(
            'CREATE OR REPLACE TRIGGER refuse_earlier_version BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s
             WHEN (current_setting(''enable_seqscan'') = ''off''
                   AND coalesce(nullif(current_setting(''{setting}'', true), '''')::integer, 0) < {steps})
             EXECUTE FUNCTION refuse_earlier_version()', guarded);
    END LOOP;
END
$$;
