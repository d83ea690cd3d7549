-- A lock or a lease is a hash from each holder's token to the time at which its hold lapses.

-- The tokens that still hold. The others are removed, so that they can neither renew nor write.
local function live_holders(key, now)
  local fields, live = redis.call('HGETALL', key), {}
  for i = 1, #fields, 2 do
    if tonumber(fields[i + 1]) > now then
      live[#live + 1] = fields[i]
    else
      redis.call('HDEL', key, fields[i])
    end
  end
  return live
end

local function hold(key, token, now, ttl_ms)
  redis.call('HSET', key, token, string.format('%.0f', now + ttl_ms))
  if redis.call('PTTL', key) < tonumber(ttl_ms) then
    redis.call('PEXPIRE', key, ttl_ms)
  end
end

