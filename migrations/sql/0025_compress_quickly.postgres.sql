-- Every event and every row of a file is compressed on its way into these, and lz4 takes a fraction of the time of the default.
DO $$
BEGIN
    ALTER TABLE outbox ALTER COLUMN payload SET COMPRESSION lz4;
    ALTER TABLE event_log ALTER COLUMN payload SET COMPRESSION lz4;
    ALTER TABLE distribution_chunks ALTER COLUMN content SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    -- The server was built without it.
    NULL;
END
$$;
