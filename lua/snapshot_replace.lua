-- Replaces some flights, or all of them, so that a reader sees the old generation or the new. Follows guard.lua.
--
-- ARGV[5]    how many flights are removed
-- ARGV[6..]  their FLIDs, then a FLID and a record for each flight that is written

local first_written = FIRST_ARGUMENT + 1 + tonumber(ARGV[FIRST_ARGUMENT])

if base == 'whole' then
  redis.call('UNLINK', flights)
end
in_slices('HDEL', FIRST_ARGUMENT + 1, first_written - 1)
in_slices('HSET', first_written, #ARGV)
return sign()
