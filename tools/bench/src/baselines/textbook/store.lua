-- Stores a hash together with its lifetime. ARGV is the seconds, then each field and its value.
redis.call('HSET', KEYS[1], unpack(ARGV, 2))
redis.call('EXPIRE', KEYS[1], ARGV[1])
