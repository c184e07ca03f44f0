-- Calls every public function with wrong, missing and extreme arguments. Each call must give a
-- result, or an error that names a function. An argument picks one function, and lists its calls.
-- LUNARRAY_SEED chooses other calls. The sandbox keeps them from files and processes.
-- luacheck: read globals la bytes_held
local only = ...
la.set_device("cpu")
local say = print
_G.print = function() end

local function list(text)
  local items = {}
  for item in text:gmatch("%s*([^;\n]+)") do
    items[#items + 1] = item
  end
  return items
end

-- These change later calls, or are slow, or are for Lua alone to call.
local untouched = {}
for _, name in ipairs(list "config; set_default_dtype; set_device; help; timeit; __gc") do
  untouched[name] = true
end

local arrays = list [[
la.ones(2, 3); la.eye(3, "f64"); la.range(1, 3); la.ones(3); la.ones(2, "b8"); la.array(2); la.i
la.zeros(0); la.zeros(0, 2); la.zeros(3, 0, 3, "s8"); la.ones(20, 20, "c32").T; la.range(1, 300) * 2
la.ones(ones(32), "f16"); la.ones(2, 3):broadcast_to(2, 3, 2); la.ones(300, "u8"):compress()
la.zeros(0, 1 << 40); la.zeros(1 << 29, 1 << 29, 0); la.array({{0 / 0, 1 / 0}, {1, -1 / 0}})
la.array({math.maxinteger, math.mininteger, 0}, "s64"); la.array({-1, 1, 2}, "u64")
freed(la.ones(2)); freed(la.eye(2):to_sparse()); la.eye(3):to_sparse(); la.generator(1)
la.sparse(la.array({{1, 2}}), la.ones(1), {1 << 31, 1 << 31})
]]
local others = list [[
nil; 0; 1; 2; -1; 32; 33; 0.5; 0 / 0; 1 / 0; 1e300; 1 << 31; 1 << 32; 1 << 62; math.mininteger
math.maxinteger; true; false; ""; "u8"; "c64"; "c"; "cpu"; "1:2"; "::-9223372036854775808"; "ij,jk"
"full"; "\0"; ("x"):rep(5000); {}; {1}; {2, 1}; {-2, 3}; {{}}; {{1, 2}}; {{1}, {1, 2}}; {re = 1}
{1 << 32, 1 << 32}; {1 << 62, 4, 0}; ones(32); ones(33); {math.maxinteger, math.mininteger}
{{math.mininteger, math.maxinteger}}; {{1, 2, step = math.mininteger}}; {la.ones(2), la.ones(2)}
cyclic(); nested(1000); {[{}] = 1}; io.stdout; coroutine.create(type); function() end
]]

-- Calls that work, for the functions where chance would not find one.
local examples = {
  ["generator.randint"] = "la.generator(1); 1; 2; 2",
  ["la.as_strided"] = "la.ones(2, 3); {2, 1}; {2, 1}; 1",
  ["la.einsum"] = '"ij,jk"; la.ones(2, 3); la.eye(3, "f64")',
  ["la.interp"] = "la.ones(2, 3); la.range(1, 3); la.ones(3)",
  ["la.linspace"] = "0; 1; 2",
  ["la.put_along"] = "la.ones(3); la.range(1, 3); 2; 1",
  ["la.solve_triangular"] = 'la.eye(3, "f64"); la.ones(3); "lower"',
  ["la.take_along"] = "la.ones(3); la.range(1, 3); 1",
}

local helpers = setmetatable({}, {__index = _G})

function helpers.ones(count)
  return la.ones(count, "s32"):to_table()
end

function helpers.freed(array)
  array:free()
  return array
end

function helpers.cyclic()
  local loop = {}
  loop[1] = loop
  return loop
end

function helpers.nested(depth)
  return depth == 0 and 1 or {helpers.nested(depth - 1)}
end

local functions, names = {}, {}
for prefix, source in pairs({
  la = la,
  array = debug.getmetatable(la.i),
  sparse = debug.getmetatable(la.eye(2):to_sparse()),
  generator = debug.getmetatable(la.generator(1)).__index,
}) do
  for name, value in pairs(source) do
    if type(value) == "function" and not untouched[name] and (not only or name == only) then
      names[#names + 1], functions[prefix .. "." .. name] = prefix .. "." .. name, value
    end
  end
end
table.sort(names)

local everything = table.move(others, 1, #others, #arrays + 1, {table.unpack(arrays)})

local values -- arguments by their text, kept from one call to the next

-- Gives whether the call worked, and its first result or its error.
local function call(name, texts)
  local arguments = {}
  for i, text in ipairs(texts) do
    values[text] = values[text] or {assert(load("return " .. text, "=argument", "t", helpers))()}
    arguments[i] = values[text][1]
  end
  if only then
    io.stderr:write(name, "(", table.concat(texts, ", "), ")\n")
  end
  local ok, result = pcall(functions[name], table.unpack(arguments, 1, #texts))
  if ok and getmetatable(result) == "lunarray" then
    pcall(la.eval, result)
  elseif not ok and result ~= "not enough memory" then
    if result:find("internal") or not result:find("^[%w_]+: %S") then
      error(("%s(%s): %s"):format(name, table.concat(texts, ", "), result), 0)
    end
  end
  return ok, result
end

local function pick(from)
  return from[math.random(#from)]
end

local function with(texts, position, text)
  local changed = {table.unpack(texts)}
  changed[position] = text
  return changed
end

-- Tries each value for each option that an error says may follow these arguments.
local function try_options(name, texts)
  local ok, message = call(name, with(texts, #texts + 1, "{unheard_of = 1}"))
  local options = not ok and message:match("unknown option .*%(expected (.*)%)") or ""
  for option in options:gsub(" or ", " "):gmatch("[%w_]+") do
    for _, value in ipairs(everything) do
      call(name, with(texts, #texts + 1, ("{[%q] = %s}"):format(option, value)))
    end
  end
end

-- Tries each value alone and after each array. Longer lists grow from those that worked, to get
-- past the first checks.
local function try(name)
  local worked = {}
  local function note(texts)
    worked[#worked + 1] = call(name, texts) and texts or nil
  end
  math.randomseed(tonumber(os.getenv("LUNARRAY_SEED")) or 1)
  note(list(examples[name] or ""))
  for _, last in ipairs(everything) do
    note({last})
    for _, first in ipairs(arrays) do
      note({first, last})
    end
  end
  for _ = 1, 1500 do
    local texts = #worked > 0 and math.random() < 0.8 and pick(worked) or {pick(everything), "1"}
    note(with(texts, math.random(math.min(#texts + 1, 6)), pick(everything)))
  end
  if #worked == 0 then
    local _, message = call(name, {"la.ones(3)"})
    return assert(message:find("sandbox"), name .. " never worked; give it an example")
  end
  for _ = 1, 8 do
    try_options(name, pick(worked))
  end
end

local failures = 0
collectgarbage()
local held = bytes_held()
for _, name in ipairs(names) do
  values = {}
  local ok, message = pcall(try, name)
  values = nil
  collectgarbage()
  if not ok or bytes_held() ~= held then
    failures, held = failures + 1, bytes_held()
    say(message or name .. " leaked")
  end
end
say(#names .. " functions called")
assert(failures == 0 and #names > 0, failures .. " functions failed")
