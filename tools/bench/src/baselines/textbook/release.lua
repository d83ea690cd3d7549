-- Releases the lock if the token still holds it, and tells the waiters.
local lock, token, channel = KEYS[1], ARGV[1], ARGV[2]

if redis.call('GET', lock) == token then
    redis.call('DEL', lock)
    redis.call('PUBLISH', channel, lock)
end
