-- Gives the customer one coupon while stock lasts, or a repeated request its first reply.
local reply_key, winners, coupons_to_write = KEYS[1], KEYS[2], KEYS[3]
local customer_id, stock, coupon = ARGV[1], tonumber(ARGV[2]), ARGV[3]

local first_reply = redis.call('GET', reply_key)
if first_reply then
    return first_reply
end
if redis.call('SCARD', winners) >= stock or redis.call('SADD', winners, customer_id) == 0 then
    return false
end
redis.call('SET', reply_key, coupon, 'EX', 86400)
redis.call('RPUSH', coupons_to_write, coupon)
return coupon
