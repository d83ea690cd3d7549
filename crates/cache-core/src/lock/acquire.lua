-- KEYS: the lock. ARGV: token, TTL in ms. A token is 32 characters of its own, then its owner.
local now = now_ms()
for _, token in ipairs(live_holders(KEYS[1], now)) do
  if string.sub(token, 33) ~= string.sub(ARGV[1], 33) then
    return 0
  end
end
hold(KEYS[1], ARGV[1], now, ARGV[2])
return 1
