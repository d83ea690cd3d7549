-- Null unless the template is a price list.
ALTER TABLE template_skus ADD COLUMN price bigint;
