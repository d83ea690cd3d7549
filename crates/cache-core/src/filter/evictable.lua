-- KEYS: a shard, only to route by. Tells whether this server may evict keys that have no TTL.
local memory = redis.call('INFO', 'memory')
if string.find(memory, 'maxmemory_policy:allkeys', 1, true) and not string.find(memory, '\nmaxmemory:0\r', 1, true) then
  return 1
end
return 0
