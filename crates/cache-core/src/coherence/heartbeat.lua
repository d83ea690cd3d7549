-- KEYS: any key of the cache, only to route by. ARGV: channel.
return redis.call('PUBLISH', ARGV[1], '')
