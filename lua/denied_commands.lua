-- Lists the commands of the other scripts that the user's ACL denies. It writes nothing.
--
-- KEYS[1]  the hash of flights
-- KEYS[2]  its receipt

local needed = {{'HGET', 'f'}, {'HMGET', 'f'}, {'HLEN'}, {'HSET', 'f', 'v'}, {'HDEL', 'f'}, {'UNLINK'}}
local denied = {}
for _, command in ipairs(redis.acl_check_cmd and needed or {}) do
  if not redis.acl_check_cmd(command[1], KEYS[1], unpack(command, 2)) then
    table.insert(denied, command[1])
  end
end
return denied
