-- What the triggers of refuse_earlier_versions.sql call. Citus takes no function once a step has changed shards in parallel,
-- so this comes before the steps.
CREATE OR REPLACE FUNCTION refuse_earlier_version() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE read_only_sql_transaction USING
        MESSAGE = 'a later version of Couponry has migrated this database; stop this process',
        HINT = 'A client that is not Couponry must turn enable_seqscan on.';
END
$$;
