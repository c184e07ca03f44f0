-- Every method gives on a view what it gives on a dense copy. New methods join by themselves.
local la = require "lunarray"
local support = require "support"

-- These report the layout, draw at random, end the array, or print.
local exempt = {}
for name in ([[offset strides order is_linear is_owner shape_info inner_stride element_stride
  as_strided raw_ptr device_ptr shuffle choice free display explain help plot scatter hist
  imshow]]):gmatch("%S+") do
  exempt[name] = true
end

local layouts = {
  stepped = function(a) return a:repeat_each(2, 1):repeat_each(3, 2):copy()["::2, ::3"] end,
  flipped = function(a) return a:flip(1):flip(2):copy():flip(1):flip(2) end,
  transposed = function(a) return a.T:copy("f").T end,
  ["row-major"] = function(a) return a:copy("c") end,
}

local function agree(a, b)
  if type(a) == "table" then
    for key, value in pairs(a) do
      if not agree(value, b[key]) then
        return false
      end
    end
    return #a == #b
  elseif type(a) == "userdata" then
    return a == b or agree(a.shape, b.shape) and a:allclose(b, {equal_nan = true})
  elseif math.type(a) == "float" then
    return a == b or a ~= a and b ~= b or math.abs(a - b) <= 1e-9 * math.abs(a)
  end
  return a == b or type(a) == "function"
end

-- The results of a method with no argument, each dimension, and a second array; false for an error.
local function outcomes(method, make)
  local found = {}
  for i, arguments in ipairs({{}, {1}, {2}, {make()}}) do
    local results = {pcall(method, make(), table.unpack(arguments))}
    found[i] = results[1] and results
  end
  return found
end

for layout, arrange in pairs(layouts) do
  for _, side in ipairs({4, 70}) do
    local title = ("every method is the same on a %s view of side %d"):format(layout, side)
    support.needing("speed")(title, function()
      local dense = la.generator(1):randu(side, side, "f64"):eval()
      local tried = 0
      for name, method in pairs(la) do
        if type(method) == "function" and dense[name] and not exempt[name] then
          local expected = outcomes(method, function() return dense:copy() end)
          assert(agree(expected, outcomes(method, function() return arrange(dense) end)), name)
          tried = tried + (expected[1] and 1 or 0)
        end
      end
      assert.is_true(tried > 100)
    end)
  end
end
