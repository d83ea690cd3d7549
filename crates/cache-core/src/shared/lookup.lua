-- KEYS: entry, lease, filter shard, origin.
-- ARGV: token, lease TTL, leases allowed, the age from which a record is ignored ('' if none is),
--       birth ('' with no filter), start, step.
-- Returns the outcome, the filter's verdict, the time and the record.
local now = now_ms()
local record = redis.call('GET', KEYS[1])
local began, fresh_until = record_times(record)
local origin = began and redis.call('GET', KEYS[4])
local is_of_another_origin = origin and began < (tonumber(string.sub(origin, 1, 15)) or 0)
if not began or is_of_another_origin or (ARGV[4] ~= '' and now - began >= tonumber(ARGV[4])) then
  record = false
elseif now < fresh_until then
  return { 'hit', 'undecided', now, record }
end

local verdict = 'undecided'
local shard = ARGV[5] ~= '' and read_shard(KEYS[3])
if shard then
  local is_sealed = tonumber(ARGV[5]) <= shard.watermark
  if has_bits(shard, ARGV[6], ARGV[7]) then
    verdict = is_sealed and 'sealed_and_set' or 'recent_and_set'
  elseif not record then
    -- No lease, so that unknown keys leave nothing in Redis.
    return { 'unleased', is_sealed and 'excluded' or 'recent_and_unset', now, false }
  end
end

if #live_holders(KEYS[2], now) >= tonumber(ARGV[3]) then
  return { 'blocked', verdict, now, record }
end
-- A full or demoted server refuses the write, but what was read is still of use.
local is_leased = pcall(hold, KEYS[2], ARGV[1], now, ARGV[2])
return { is_leased and 'leased' or 'unleased', verdict, now, record }
