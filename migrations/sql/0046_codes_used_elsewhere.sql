CREATE INDEX codes_used_elsewhere ON codes (used_by) WHERE uses_before > 0
