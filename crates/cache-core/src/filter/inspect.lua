-- KEYS: the shard. ARGV: how many bytes after the header to count the ones of.
local ones = 0
if ARGV[1] ~= '0' then
  ones = redis.call('BITCOUNT', KEYS[1], 32, 31 + ARGV[1])
end
return { redis.call('GETRANGE', KEYS[1], 0, 31), ones }
