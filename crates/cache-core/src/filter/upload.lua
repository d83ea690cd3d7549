-- KEYS: the shard, its draft. ARGV: offset, chunk, the whole shard's length.
-- Readers see the old shard until the new one is complete.
if redis.call('STRLEN', KEYS[2]) ~= tonumber(ARGV[1]) then
  return redis.error_reply('the draft of a filter shard was lost')
end
if redis.call('APPEND', KEYS[2], ARGV[2]) < tonumber(ARGV[3]) then
  redis.call('PEXPIRE', KEYS[2], 60000)
else
  redis.call('RENAME', KEYS[2], KEYS[1])
  redis.call('PERSIST', KEYS[1])
end
return 1
