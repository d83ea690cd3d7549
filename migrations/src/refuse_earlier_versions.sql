-- Each session of Couponry turns enable_seqscan off, and from version 0.3.0 on says how many steps its schema has. Any other
-- client, such as psql or pg_restore, writes as before. The condition is all that a statement pays for.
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
