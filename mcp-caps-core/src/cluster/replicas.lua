function run.renew(lease)
  local time = now()
  call('ZREMRANGEBYSCORE', replicas, 0, time)
  call('ZADD', replicas, time + lease, me)
  call('PEXPIRE', replicas, math.max(lease, call('PTTL', replicas)))
  return call('ZRANGE', replicas, 0, -1)
end

function run.leave()
  return call('ZREM', replicas, me)
end

function run.publish(topic, message)
  return call('PUBLISH', channels .. topic, message)
end

-- Redis drops a subscriber that falls megabytes behind, so a large message waits in a key.
-- Gives 1 if it was heard, 0 if that replica has no lease, and -1 if it is not listening.
function run.send(replica, topic, message, name)
  if not is_alive(replica) then return 0 end
  if #message > 65536 then
    call('SET', prefix .. 'parcel:' .. name, message, 'PX', 60000)
    message = '\0' .. name
  end
  return call('PUBLISH', channels .. topic .. ':' .. replica, message) > 0 and 1 or -1
end

function run.collect(name)
  return call('GETDEL', prefix .. 'parcel:' .. name)
end
