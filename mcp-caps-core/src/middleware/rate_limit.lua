-- The key holds the time, in microseconds, at which the allowance is whole again.
-- Gives 0, or the milliseconds until a call is allowed.
function run.take(name, interval, period)
  local key, time = prefix .. 'rate:' .. name, now() * 1000
  local whole = math.max(tonumber(call('GET', key) or 0), time) + interval
  if whole - time > tonumber(period) then return math.ceil((whole - time - period) / 1000) end
  call('SET', key, string.format('%.0f', whole), 'PX', math.ceil((whole - time) / 1000))
  return 0
end
