-- Evaluates expressions for harness.py. A request is a line of Lua, and any bytes that it reads.
local la = require "lunarray"
la.set_device("cpu")

local function flipped(a)
  for dim = 1, a:numdims() do
    a = a:flip(dim)
  end
  return a
end

local function stretched(a, dim)
  return a:take({1}, dim):copy():eval():broadcast_to(a.shape)
end

-- The same elements, stored in other ways. The last two need them not to vary along a dimension.
local layouts = {
  dense = function(a) return a end,
  c = function(a) return a:copy("c") end,
  flipped = function(a) return flipped(flipped(a):copy():eval()) end,
  stepped = function(a)
    local dims, index = {}, {}
    for dim, extent in ipairs(a.shape) do
      dims[dim], index[dim] = (dim + 1) * extent + 1, {2, (dim + 1) * extent + 1, step = dim + 1}
    end
    return la.zeros(dims, a:dtype())[index]:assign(a)
  end,
  broadcast_first = function(a) return stretched(a, 1) end,
  broadcast_last = function(a) return stretched(a, -1) end,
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
  result = result:is_sparse() and result:to_dense() or result
  return ("array %s %s"):format(result:dtype(), table.concat(result.shape, " ")), result:to_ctype()
end

for line in io.lines() do
  local ok, header, bytes = pcall(describe, line)
  io.write(ok and header or "error " .. header, "\n", ok and bytes or "")
end
