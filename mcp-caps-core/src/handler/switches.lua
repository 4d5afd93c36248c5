local switches = prefix .. 'switches'

-- In one step, so that every replica hears them in the order in which they were stored.
function run.set(field, sealed)
  call('HSET', switches, field, sealed)
  return call('PUBLISH', channels .. 'switches', sealed)
end

function run.all()
  return call('HGETALL', switches)
end

function run.restore(field, seen, sealed)
  if (call('HGET', switches, field) or seen) == seen then call('HSET', switches, field, sealed) end
  return 0
end
