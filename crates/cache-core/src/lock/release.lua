-- KEYS: the lock or lease. ARGV: token.
return redis.call('HDEL', KEYS[1], ARGV[1])
