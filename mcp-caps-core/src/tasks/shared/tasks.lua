-- A task is a hash. `status` is what clients see. While it runs, it also has its `holder`, the
-- `fence` of that run, what it takes to `restart` it, and its answers and steps as `known:*`.

-- Each task's owner and size, and their sums for each owner and for all.
local ledger = prefix .. 'tasks:ledger'
local expiries = prefix .. 'tasks:expiries'
-- Those that make way: cancelled ones, and then fetched ones.
local spent, spent_by_owner = prefix .. 'tasks:spent', prefix .. 'tasks:spent-by-owner'
-- `HOLDER:TASK`, in the order of the alphabet.
local running = prefix .. 'tasks:running'
local NOBODY, HELD_PER_FREE, FIELD_BYTES = 'nobody', 9, 64

local function key_of(task) return prefix .. 'task:' .. task end

local function outlast(key, lifetime)
  if call('PTTL', key) < tonumber(lifetime) then call('PEXPIRE', key, lifetime) end
end

local function entry_of(task)
  return string.match(call('HGET', ledger, task) or '', '^(%w+) (%d+)$')
end

local function most_of_one(limit) return limit - math.floor(limit / (HELD_PER_FREE + 1)) end

local function add(field, amount)
  local sum = call('HINCRBY', ledger, field, string.format('%d', amount))
  if sum == 0 then call('HDEL', ledger, field) end
  return sum
end

-- What one owner has beyond their share must not lock the others out.
local function add_bytes(owner, amount)
  local held = add('bytes:' .. owner, amount)
  local most = owner == NOBODY and math.huge or most_of_one(tonumber(call('HGET', ledger, 'limit')))
  local counted = math.min(held, most) - tonumber(call('HGET', ledger, 'counted:' .. owner) or 0)
  add('counted:' .. owner, counted)
  add('bytes', counted)
end

-- Gives whether the task, or its owner, now has more than a running task may.
local function resize(task, change)
  local owner, size = entry_of(task)
  if not owner then return false end
  local resized, limit = change(tonumber(size)), tonumber(call('HGET', ledger, 'limit'))
  if resized ~= tonumber(size) then
    call('HSET', ledger, task, string.format('%s %d', owner, resized))
    add_bytes(owner, resized - size)
  end
  return resized > limit / 4 or tonumber(call('HGET', ledger, 'bytes:' .. owner) or 0) > 2 * limit
end

local function forget(task)
  local owner, size = entry_of(task)
  if owner then
    add('count:' .. owner, -1)
    add_bytes(owner, 0 - size)
    call('HDEL', ledger, task)
    call('ZREM', spent_by_owner, owner .. ':0' .. task, owner .. ':1' .. task)
  end
  call('ZREM', expiries, task)
  call('ZREM', spent, task)
  call('DEL', key_of(task))
end

local function keep(task, lifetime)
  call('PEXPIRE', key_of(task), lifetime)
  call('ZADD', expiries, now() + lifetime, task)
  outlast(expiries, lifetime)
  outlast(ledger, lifetime)
end

local function spend(task, rank)
  local owner = entry_of(task)
  if not owner or call('ZADD', spent, 'NX', rank * 1e13 + now(), task) == 0 then return end
  call('ZADD', spent_by_owner, 0, owner .. ':' .. rank .. task)
  local lifetime = call('PTTL', key_of(task))
  outlast(spent, lifetime)
  outlast(spent_by_owner, lifetime)
end

local function hold(task, from, holder, fence, lifetime)
  if from then call('ZREM', running, from .. ':' .. task) end
  call('HSET', key_of(task), 'holder', holder, 'fence', fence)
  call('ZADD', running, 0, holder .. ':' .. task)
  outlast(running, lifetime)
end

local function tell_watchers(task, is_watched)
  if is_watched then call('PUBLISH', channels .. 'task-status', task) end
end

-- What stands in the way of a new task, and whether this owner alone is the cause.
local function obstacle(owner, size, most_tasks, most_bytes)
  local sums = call('HMGET', ledger, 'count:' .. owner, 'bytes', 'bytes:' .. owner)
  for _, it in ipairs({
    { 'bytes', most_bytes, tonumber(sums[2] or 0) + size, tonumber(sums[3] or 0) },
    { 'tasks', most_tasks, call('ZCARD', expiries) + 1, tonumber(sums[1] or 0) },
  }) do
    local what, limit, total, held = unpack(it)
    local is_own = owner ~= NOBODY and held >= most_of_one(limit)
    if total > limit then return what, is_own end
    if owner ~= NOBODY and held > (limit - total) * HELD_PER_FREE then return 'share of ' .. what, is_own end
  end
end

function run.create(task, fence, owner, status, restart, lifetime, most_tasks, most_bytes)
  for _, old in ipairs(call('ZRANGEBYSCORE', expiries, 0, now(), 'LIMIT', 0, 256)) do forget(old) end
  while true do
    local what, is_own = obstacle(owner, #restart + 1, tonumber(most_tasks), tonumber(most_bytes))
    if not what then break end
    local old = is_own and call('ZRANGEBYLEX', spent_by_owner, '[' .. owner .. ':', '(' .. owner .. ';', 'LIMIT', 0, 1)[1]
      or not is_own and call('ZRANGE', spent, 0, 0)[1]
    if not old or #restart >= tonumber(most_bytes) then return what end
    call('ZREM', spent_by_owner, old)
    forget(string.sub(old, -#task))
  end
  call('HSET', key_of(task), 'status', status, 'restart', restart)
  call('HSET', ledger, task, owner .. ' ' .. #restart, 'limit', most_bytes)
  add('count:' .. owner, 1)
  if #restart > 0 then add_bytes(owner, #restart) end
  hold(task, nil, me, fence, lifetime)
  keep(task, lifetime)
  return false
end

-- Each further pair is a field and a step to store there, or nothing if an answer is awaited there.
-- Gives whether it has grown too large, and those answers, or false if it is no longer this run's.
function run.save(task, fence, status, lifetime, is_leaving, is_news)
  local key, pairs, answers, bytes = key_of(task), after(6), {}, 0
  local held = call('HMGET', key, 'fence', 'watched')
  if held[1] ~= fence then return false end
  call('HSET', key, 'status', status)
  for at = 1, #pairs, 2 do
    if pairs[at + 1] == '' then
      answers[#answers + 1] = call('HGET', key, pairs[at]) or nil
    else
      call('HSET', key, pairs[at], pairs[at + 1], 'losses', 0)
      bytes = bytes + #pairs[at + 1] + FIELD_BYTES
    end
  end
  keep(task, lifetime)
  outlast(running, lifetime)
  tell_watchers(task, is_news == '1' and held[2])
  if is_leaving == '1' then
    hold(task, me, NOBODY, '', lifetime)
    call('PUBLISH', channels .. 'task-input', NOBODY)
  end
  return { #pairs > 0 and resize(task, function(size) return size + bytes end) and 1 or 0, answers }
end

-- With no fence, it is a client that cancels. The first ending stands.
function run.finish(task, fence, status, lifetime, is_cancelled)
  local key = key_of(task)
  local held = call('HMGET', key, 'holder', 'fence', 'watched')
  if not held[1] or (fence ~= '' and held[2] ~= fence) then return 0 end
  call('DEL', key)
  call('HSET', key, 'status', status)
  call('ZREM', running, held[1] .. ':' .. task)
  resize(task, function() return #status end)
  keep(task, lifetime)
  if is_cancelled == '1' then spend(task, 0) end
  if fence == '' then call('PUBLISH', channels .. 'task-input', task) end
  tell_watchers(task, held[3])
  return 1
end

-- `reader` has fetched it if they own it and it has ended. With none, it is watched from now on.
function run.read(task, reader)
  local found = call('HMGET', key_of(task), 'status', 'holder')
  if found[2] and reader == '' then call('HSET', key_of(task), 'watched', 1) end
  if found[1] and not found[2] and entry_of(task) == reader then spend(task, 1) end
  return found[1]
end

function run.has(task)
  local found = {}
  for at, field in ipairs(after(1)) do found[at] = call('HEXISTS', key_of(task), field) end
  return found
end

function run.answer(task)
  local key, pairs, bytes = key_of(task), after(1), 0
  if call('HEXISTS', key, 'holder') == 0 then return 0 end
  for at = 1, #pairs, 2 do
    bytes = bytes + call('HSETNX', key, pairs[at], pairs[at + 1]) * (#pairs[at + 1] + FIELD_BYTES)
  end
  resize(task, function(size) return size + bytes end)
  return call('PUBLISH', channels .. 'task-input', task)
end

-- The next tasks after `cursor` that were handed over, or whose holder has lost its lease, and the
-- cursor for more. That is false at the end.
function run.orphans(trusts_leases, most, cursor)
  while true do
    local first = call('ZRANGEBYLEX', running, cursor, '+', 'LIMIT', 0, 1)[1]
    if not first then return { false, {} } end
    local holder, found = string.match(first, '^%w+'), {}
    cursor = '(' .. holder .. ';'
    if holder == NOBODY or (trusts_leases == '1' and not is_alive(holder)) then
      local members = call('ZRANGEBYLEX', running, '[' .. first, cursor, 'LIMIT', 0, most)
      for _, member in ipairs(members) do
        local task = string.sub(member, #holder + 2)
        local status = call('HGET', key_of(task), 'status')
        if status then table.insert(found, { task, status }) else call('ZREM', running, member) end
      end
      return { '(' .. members[#members], found }
    end
  end
end

-- Gives all of its fields, or none if another replica has it.
function run.claim(task, fence, lifetime)
  local key = key_of(task)
  local held = call('HMGET', key, 'holder', 'fence')
  if held[2] ~= fence then
    if not held[1] or is_alive(held[1]) then return {} end
    if held[1] ~= NOBODY then call('HINCRBY', key, 'losses', 1) end
    hold(task, held[1], me, fence, lifetime)
  end
  return call('HGETALL', key)
end
