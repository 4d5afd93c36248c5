-- The start of every script. Its functions go into `run`, and the fourth argument picks one.
local prefix, channels, me = ARGV[1], ARGV[2], ARGV[3]
local call, run = redis.call, {}
local replicas = prefix .. 'replicas'

-- The arguments after a function's first few. `unpack` could not take thousands.
local function after(few)
  local rest = {}
  for at = 5 + few, #ARGV do rest[#rest + 1] = ARGV[at] end
  return rest
end

-- Redis's clock is the only one that replicas share.
local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function is_alive(replica)
  return tonumber(call('ZSCORE', replicas, replica) or 0) > now()
end

