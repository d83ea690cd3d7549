-- An entry is a string: V (a value follows) or A (absent), then three times of 15 digits each:
-- when its load began, until when it is fresh, and until when it is served during a refresh.

-- Returns nil for anything else.
local function record_times(record)
  if not record or #record < 46 or not string.find(string.sub(record, 1, 46), '^[VA]%d+$') then
    return nil
  end
  return tonumber(string.sub(record, 2, 16)), tonumber(string.sub(record, 17, 31)), tonumber(string.sub(record, 32, 46))
end

-- Takes kind, fresh, served, kept and pinned (in ms) and the value from ARGV, starting at `first`.
local function write_record(entry, pins, began, now, first)
  local kind, fresh, served, kept, pinned, value = unpack(ARGV, first, first + 5)
  local record = kind .. string.format('%015.0f%015.0f%015.0f', began, now + fresh, now + served) .. value
  if pinned == '0' then
    redis.call('SET', entry, record, 'PX', kept)
    redis.call('ZREM', pins, entry)
  else
    redis.call('ZADD', pins, string.format('%.0f', now + pinned), entry)
    redis.call('SET', entry, record)
  end
end

local function delete_record(entry, pins)
  redis.call('DEL', entry)
  redis.call('ZREM', pins, entry)
end

