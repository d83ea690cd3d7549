-- KEYS: an unused key. Fails if Redis is too full to take a write.
redis.call('SET', KEYS[1], '')
return redis.call('DEL', KEYS[1])
