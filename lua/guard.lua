-- Runs before snapshot_replace.lua and before batch_delete.lua, as part of the same script.
--
-- KEYS[1]  the hash of flights
-- KEYS[2]  its receipt, a hash that says who wrote last: term, writer, serial, flights
-- ARGV[1]  the leader's term
-- ARGV[2]  the writer, a number that no other connection has
-- ARGV[3]  the serial number of this write
-- ARGV[4]  the serial number of the write that it builds on, or 'whole' if it builds on none
--
-- A script answers {'done', 0}, {'stale', 0} or {'fenced', the higher term}. Only 'done' has written anything.

local flights, receipt = KEYS[1], KEYS[2]
local term, writer, serial, base = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local FIRST_ARGUMENT = 5

local last_term, last_writer, last_serial, last_count =
  unpack(redis.call('HMGET', receipt, 'term', 'writer', 'serial', 'flights'))

if last_term and tonumber(last_term) > tonumber(term) then
  return {'fenced', last_term}
end
if base == 'whole' then
  -- A write that its sender gave up on may still arrive, after its successor.
  if last_writer == writer and tonumber(last_serial) >= tonumber(serial) then
    return {'stale', 0}
  end
elseif last_writer ~= writer or last_serial ~= base or redis.pcall('HLEN', flights) ~= tonumber(last_count) then
  return {'stale', 0}
end

-- Gives ARGV[first..last] to a command in slices, because unpack stops near 8,000 values.
local function in_slices(command, first, last)
  for start = first, last, 1000 do
    redis.call(command, flights, unpack(ARGV, start, math.min(start + 999, last)))
  end
end

local function sign()
  redis.call('HSET', receipt, 'term', term, 'writer', writer, 'serial', serial, 'flights', redis.call('HLEN', flights))
  return {'done', 0}
end
