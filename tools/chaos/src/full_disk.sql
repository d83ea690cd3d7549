CREATE SCHEMA faults;
CREATE TABLE faults.disk AS SELECT false AS is_full;

CREATE FUNCTION faults.refuse_if_full() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF (SELECT is_full FROM faults.disk) THEN
        RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
    END IF;
    RETURN NULL;
END $$;
