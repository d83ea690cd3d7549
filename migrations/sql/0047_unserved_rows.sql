-- How many of the rejected rows the template could not serve, for its stock, its budget or its end.
ALTER TABLE distributions ADD COLUMN unserved bigint NOT NULL DEFAULT 0;

WITH counted AS MATERIALIZED (
    SELECT distribution_id, sum(
        (length(content) - length(replace(content, ',"sold_out"]', ''))) / length(',"sold_out"]')
        + (length(content) - length(replace(content, ',"template_ended"]', ''))) / length(',"template_ended"]')
    ) AS unserved
    FROM distribution_reports GROUP BY distribution_id
)
UPDATE distributions SET unserved = counted.unserved FROM counted WHERE counted.distribution_id = id AND counted.unserved > 0;
