-- KEYS: a shard's pins. ARGV: the TTL for entries whose pin has ended, how many to handle.
-- The entries share the shard's hash tag, so they are on this node.
local ended = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', string.format('%.0f', now_ms()), 'LIMIT', 0, ARGV[2])
for _, entry in ipairs(ended) do
  redis.call('ZREM', KEYS[1], entry)
  if redis.call('PTTL', entry) == -1 then
    redis.call('PEXPIRE', entry, ARGV[1])
  end
end
return #ended
