-- How many SKUs a template lists, so that an issuer's can be added up without counting them.
ALTER TABLE templates ADD COLUMN listed_skus bigint NOT NULL DEFAULT 0;

UPDATE templates SET listed_skus = (SELECT count(*) FROM template_skus WHERE template_id = templates.id)
WHERE id IN (SELECT template_id FROM template_skus);
