-- One prepared statement for any number of replies. With a VALUES list, each size of group is parsed and planned anew
-- while its template is locked.
INSERT INTO idempotency_records (key_hash, request_hash, status, body, created_at)
SELECT key_hash, request_hash, status, body, $5
FROM unnest($1::bytea[], $2::bytea[], $3::integer[], $4::text[]) AS replies (key_hash, request_hash, status, body)
