CREATE INDEX redemptions_ended ON redemptions (expires_at) WHERE status IN ('expired', 'replaced', 'released')
