-- Removes flights, all at once. Given none, it writes nothing and only reports on the hash. Follows guard.lua.
--
-- ARGV[5..]  their FLIDs

if #ARGV < FIRST_ARGUMENT then
  return {'done', 0}
end
in_slices('HDEL', FIRST_ARGUMENT, #ARGV)
return sign()
