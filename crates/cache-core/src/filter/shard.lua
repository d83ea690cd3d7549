-- A filter shard, as shard.rs lays it out and fingerprint.rs addresses it.

-- Returns nil for a shard that is missing, or is not a shard.
local function read_shard(key)
  local digits = string.match(redis.call('GETRANGE', key, 0, 31), '^BF1(%d+)$')
  if not digits or #digits ~= 29 then
    return nil
  end
  return {
    key = key,
    watermark = tonumber(string.sub(digits, 1, 15)),
    bits = tonumber(string.sub(digits, 16, 27)),
    hashes = tonumber(string.sub(digits, 28, 29)),
  }
end

local function offsets(shard, start, step)
  local list, position = {}, tonumber(start) % shard.bits
  step = tonumber(step) % shard.bits
  for round = 1, shard.hashes do
    list[round] = 256 + position
    position = (position + step) % shard.bits
    step = (step + round) % shard.bits
  end
  return list
end

local function has_bits(shard, start, step)
  for _, offset in ipairs(offsets(shard, start, step)) do
    if redis.call('GETBIT', shard.key, offset) == 0 then
      return false
    end
  end
  return true
end

local function set_bits(shard, start, step)
  for _, offset in ipairs(offsets(shard, start, step)) do
    redis.call('SETBIT', shard.key, offset, 1)
  end
end

