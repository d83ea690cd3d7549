-- Gives the next 500 templates after $1 their document: writing a column runs the trigger, which makes it. Rows are
-- locked in the order of their ids, as checkout locks them.
WITH batch AS (
    SELECT id FROM templates WHERE id > $1 ORDER BY id LIMIT 500
), locked AS (
    SELECT id FROM templates WHERE id = ANY (ARRAY(SELECT id FROM batch)) AND terms IS NULL ORDER BY id FOR NO KEY UPDATE
), filled AS (
    UPDATE templates SET name = name WHERE id = ANY (ARRAY(SELECT id FROM locked))
)
SELECT id FROM batch ORDER BY id DESC LIMIT 1
