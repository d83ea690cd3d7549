-- KEYS: origin, filter shard. ARGV: the origin, channel ('' with no pub/sub).
-- The key holds the time of the last change of origin, in 15 digits, and then the origin.
local known = redis.call('GET', KEYS[1])
if known and string.sub(known, 16) == ARGV[1] then
  return 0
end
-- A full Redis allows the writes that follow a deletion.
redis.call('DEL', KEYS[2])
redis.call('SET', KEYS[1], string.format('%015.0f', now_ms()) .. ARGV[1])
if ARGV[2] ~= '' then
  -- It names no key, so each process checks all that it has again.
  redis.call('PUBLISH', ARGV[2], 'all')
end
return 1
