-- KEYS: the shard. ARGV: the most bytes wanted. A shard that is too large comes back empty.
if redis.call('STRLEN', KEYS[1]) > tonumber(ARGV[1]) then
  return ''
end
return redis.call('GET', KEYS[1])
