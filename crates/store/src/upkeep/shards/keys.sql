-- Each unique key and foreign key: its name, its table and columns, and what a foreign key refers to.
WITH tables AS (
    SELECT oid, relname::text AS name FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace
), keys (name, table_oid, numbers, target_oid, target_numbers) AS (
    SELECT indexrelid::regclass::text, indrelid, (indkey::smallint[])[:indnkeyatts - 1], NULL, NULL FROM pg_index WHERE indisunique
    UNION ALL
    SELECT conname::text, conrelid, conkey, confrelid, confkey FROM pg_constraint WHERE contype = 'f'
)
SELECT keys.name, own.name AS table, target.name AS target,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = table_oid AND attnum = ANY (numbers)
             ORDER BY array_position(numbers, attnum)) AS columns,
       ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = target_oid AND attnum = ANY (target_numbers)
             ORDER BY array_position(target_numbers, attnum)) AS target_columns
FROM keys JOIN tables AS own ON own.oid = table_oid LEFT JOIN tables AS target ON target.oid = target_oid
ORDER BY 1
