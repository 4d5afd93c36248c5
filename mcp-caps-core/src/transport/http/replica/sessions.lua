-- A session is a hash: how it was `opened`, its log `level`, its subscriptions as `uri:*`, and its
-- `home`, the replica that hears changes for it.
local function key_of(session) return prefix .. 'session:' .. session end

function run.open(session, opened, idle)
  call('HSET', key_of(session), 'opened', opened, 'home', me)
  return call('PEXPIRE', key_of(session), idle)
end

function run.visit(session, idle)
  if call('PEXPIRE', key_of(session), idle) == 0 then return false end
  return call('HMGET', key_of(session), 'opened', 'level')
end

-- Each pair is a session, and whether it is in use. Gives each one's home, or false if it has ended.
function run.review(idle)
  local pairs, homes = after(1), {}
  for at = 1, #pairs, 2 do
    if pairs[at + 1] == '1' then call('PEXPIRE', key_of(pairs[at]), idle) end
    homes[#homes + 1] = call('HGET', key_of(pairs[at]), 'home')
  end
  return homes
end

function run.set_level(session, level)
  if call('EXISTS', key_of(session)) == 1 then call('HSET', key_of(session), 'level', level) end
  return 0
end

-- Its home, and whether that has just become this replica, because it was the one that has `gone`.
function run.home(session, gone)
  local home = call('HGET', key_of(session), 'home')
  if home ~= gone then return { home, 0 } end
  call('HSET', key_of(session), 'home', me)
  return { me, 1 }
end

function run.fields(session)
  return call('HGETALL', key_of(session))
end

-- Only its home may. Each pair is a field and a subscription, or nothing to end that.
function run.subscribe(session)
  local key, pairs = key_of(session), after(1)
  if call('HGET', key, 'home') ~= me then return 0 end
  for at = 1, #pairs, 2 do
    if pairs[at + 1] == '' then call('HDEL', key, pairs[at]) else call('HSET', key, pairs[at], pairs[at + 1]) end
  end
  return 1
end

function run.close(session)
  return call('DEL', key_of(session))
end
