-- KEYS: the shard. ARGV: from, to, then start and step of each key born in (from, to].
local shard = read_shard(KEYS[1])
-- A shard that was flushed or rolled back since the batch began lacks keys that the batch does not bring.
if not shard or shard.watermark < tonumber(ARGV[1]) then
  return 0
end
if shard.watermark < tonumber(ARGV[2]) then
  -- Redis refuses these writes when full, though they need no memory, unless a deletion comes first.
  redis.call('DEL', KEYS[1] .. ':none')
  for i = 3, #ARGV, 2 do
    set_bits(shard, ARGV[i], ARGV[i + 1])
  end
  redis.call('SETRANGE', KEYS[1], 3, string.format('%015.0f', tonumber(ARGV[2])))
end
return 1
