-- KEYS: the lock or lease. ARGV: token, TTL in ms.
-- A renewal that arrives after a release or an invalidation must not bring the hold back.
if redis.call('HEXISTS', KEYS[1], ARGV[1]) == 0 then
  return 0
end
hold(KEYS[1], ARGV[1], now_ms(), ARGV[2])
return 1
