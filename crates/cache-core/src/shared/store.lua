-- KEYS: entry, lease, pins. ARGV: token, when the lease was granted, then a record, or nothing to leave none.
-- The fence: any change to the key since the load began has deleted the lease.
if redis.call('HEXISTS', KEYS[2], ARGV[1]) == 0 then
  return 0
end
redis.call('DEL', KEYS[2])
if ARGV[3] then
  write_record(KEYS[1], KEYS[3], tonumber(ARGV[2]), now_ms(), 3)
else
  delete_record(KEYS[1], KEYS[3])
end
return 1
