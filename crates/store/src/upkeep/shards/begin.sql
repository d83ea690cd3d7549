-- Its presence tells a process that starts that the database is sharded.
CREATE TABLE sharding (is_finished boolean NOT NULL);
INSERT INTO sharding VALUES (false);

-- Redemptions are placed by their ids. This finds an order's current one on one shard, and keeps it from having two.
CREATE TABLE current_orders (
    order_id text COLLATE "C" NOT NULL,
    redemption_id uuid NOT NULL,
    made_by text COLLATE "C" NOT NULL DEFAULT '',
    PRIMARY KEY (order_id, made_by)
);

-- Returns once the transactions that are prepared at its start have ended. It is stable, so that a query runs it only once.
CREATE FUNCTION await_prepared_transactions() RETURNS boolean STABLE LANGUAGE plpgsql AS $$
DECLARE
    deadline constant timestamptz := clock_timestamp() + interval '4 seconds';
    pause double precision := 0.001;
    pending text[] := ARRAY(SELECT gid FROM pg_prepared_xacts WHERE database = current_database());
BEGIN
    WHILE pending <> '{}' LOOP
        IF clock_timestamp() > deadline THEN
            RAISE object_in_use USING MESSAGE = 'the coordinator has yet to finish the transaction ' || pending[1];
        END IF;
        PERFORM pg_sleep(pause);
        pause := least(pause * 1.2, 0.05);
        pending := ARRAY(SELECT gid FROM pg_prepared_xacts WHERE gid = ANY (pending));
    END LOOP;
    RETURN true;
END
$$;
