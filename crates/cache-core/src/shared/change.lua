-- KEYS: entry, lease, pins, filter shard.
-- ARGV: action, channel ('' with no pub/sub), notice, start ('' to set no bits), step, then
--       for 'expire' the grace in ms, and for 'put' a record.
local action = ARGV[1]

-- A full Redis refuses a script's first write if that needs memory, and allows all that follow a deletion.
-- So a new value is tried first, and is dropped if there is no room; all else deletes first, and always works.
local is_kept = action == 'put' and pcall(write_record, KEYS[1], KEYS[3], now_ms(), now_ms(), 6)
redis.call('DEL', KEYS[2])

if action == 'expire' then
  local header = redis.call('GETRANGE', KEYS[1], 0, 45)
  local began, fresh_until, served_until = record_times(header)
  is_kept = began and string.sub(header, 1, 1) == 'V'
  if is_kept then
    local now = now_ms()
    local times = string.format('%015.0f%015.0f', math.min(fresh_until, now), math.min(served_until, now + ARGV[6]))
    redis.call('SETRANGE', KEYS[1], 16, times)
  end
end
if not is_kept then
  delete_record(KEYS[1], KEYS[3])
end

local shard = ARGV[4] ~= '' and read_shard(KEYS[4])
if shard then
  set_bits(shard, ARGV[4], ARGV[5])
end
if ARGV[2] ~= '' then
  redis.call('PUBLISH', ARGV[2], ARGV[3])
end
return 1
