-- SET NOT NULL would read the whole table while it keeps everybody out, unless a valid check has proved the same.
ALTER TABLE templates ADD CONSTRAINT templates_have_terms CHECK (terms IS NOT NULL) NOT VALID;
