-- The `latest_slots` of each template in a range of ids, which begins at `template_id`, as JSON compressed with zstd. It is null
-- in the rows that 0.2.0 stored, one for each template.
ALTER TABLE result_customers ADD COLUMN packed_slots bytea
