-- Evaluates expressions for harness.py. A request is a line of Lua, and any bytes that it reads.
local la = require "lunarray"
la.set_device("cpu")

-- The same elements, stored in other ways.
local layouts = {
  dense = function(a) return a end,
  c = function(a) return a:copy("c") end,
  flipped = function(a) return a:flip(1):flip(2):copy():eval():flip(1):flip(2) end,
  stepped = function(a)
    local wide = la.zeros(2 * a:size(1), 3 * a:size(2), a:dtype())
    local part = wide[{{step = 2}, {step = 3}}]
    return part:assign(a)
  end,
}

local environment = setmetatable({la = la}, {__index = _G})

function environment.receive(name, bytes, dims, dtype, layout)
  local array = la.array(bytes > 0 and io.read(bytes) or "", dims, dtype)
  environment[name] = layouts[layout](array):eval()
  return true
end

local function describe(line)
  local result = assert(load(line, "=request", "t", environment))()
  if type(result) ~= "userdata" then
    return ("value %q"):format(result), ""
  end
  return ("array %s %s"):format(result:dtype(), table.concat(result.shape, " ")), result:to_ctype()
end

for line in io.lines() do
  local ok, header, bytes = pcall(describe, line)
  io.write(ok and header or "error " .. header, "\n", ok and bytes or "")
end
