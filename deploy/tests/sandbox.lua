-- lua sandbox.lua SCRIPT <OBJECT: runs a health check with no more of Lua than Argo CD gives it, and prints the result.
local object = assert(loadstring(io.read("*a")))()
local check = assert(loadfile(arg[1]))
setfenv(check, { obj = object, ipairs = ipairs, pairs = pairs, table = table, tostring = tostring, type = type })
-- Or text:find() would still reach the string library.
debug.setmetatable("", nil)
local health = check()
print(health.status .. ": " .. health.message)
