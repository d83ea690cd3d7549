-- This reads the whole table, under a lock that lets reads and writes pass.
ALTER TABLE templates VALIDATE CONSTRAINT templates_have_terms;
