-- Cancelling lowers `requested` to what has been generated, which also stops version 0.1.0. This keeps what it was.
ALTER TABLE code_batches ADD COLUMN requested_before_cancelling bigint;
