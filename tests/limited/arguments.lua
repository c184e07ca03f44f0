-- Calls every public function, method and metamethod with wrong, missing and extreme arguments.
-- Each call must give a result, or an error that names a function, and leak nothing. An argument
-- picks one function, and lists its calls. LUNARRAY_SEED chooses others. No path leaves the folder.
-- luacheck: read globals la bytes_held entries
local only = ...
la.set_device("cpu")
local support = require "support"
local pool = require "pool"
local say = print
_G.print = function() end

local function joined(first, second)
  return table.move(second, 1, #second, #first + 1, {table.unpack(first)})
end

local function set(text)
  local members = {}
  for word in text:gmatch("%S+") do
    members[word] = true
  end
  return members
end

local on_files = set "la.load la.save la.list_arrays la.save_array la.read_array"
local slow = set "la.plot la.scatter la.hist la.imshow la.help la.who la.timeit"

local functions, names = {}, {}
local function add(prefix, name, value)
  if type(value) == "function" and name ~= "__gc" and (not only or name == only) then
    names[#names + 1], functions[prefix .. "." .. name] = prefix .. "." .. name, value
  end
end
for prefix, source in pairs({
  la = la,
  array = debug.getmetatable(la.i),
  sparse = debug.getmetatable(la.eye(2):to_sparse()),
  generator = debug.getmetatable(la.generator(1)).__index,
}) do
  for name, value in pairs(source) do
    add(prefix, name, value)
  end
end
for name, value in pairs(la) do -- most methods are the same functions
  for prefix, array in pairs({array = la.i, sparse = la.eye(2):to_sparse()}) do
    local ok, method = pcall(function() return array[name] end)
    add(prefix, name, ok and method ~= value and method)
  end
end
table.sort(names)

-- What must follow a call that worked, so that it changes no later one.
local settings, dtype = la.config(), la.default_dtype()
local undo = {
  ["la.config"] = function() la.config(settings) end,
  ["la.set_default_dtype"] = function() la.set_default_dtype(dtype) end,
  ["la.save"] = function(path) os.remove(path) end, -- replacing a file waits for the disk
  ["la.save_array"] = function(_, _, path) os.remove(path) end,
}

local values, everything -- arguments by their text, kept from one call to the next; all the texts

local function is_clear(message)
  for _, sign in ipairs({"internal", "attempt to", "bad argument", "overflow (", ".lua:"}) do
    if message:find(sign, 1, true) then
      return false
    end
  end
  return message == "not enough memory" or message:find("^[%w_]+: %S")
end

-- Gives whether the call worked, and its first result or its error.
local function call(name, texts)
  local arguments = {}
  for i, text in ipairs(texts) do
    values[text] = values[text] or {pool.make(text)}
    arguments[i] = values[text][1]
  end
  if only then
    io.stderr:write(name, "(", table.concat(texts, ", "), ")\n")
  end
  local ok, result = pcall(functions[name], table.unpack(arguments, 1, #texts))
  if not ok and not is_clear(result) then
    error(("%s(%s): %s"):format(name, table.concat(texts, ", "), result), 0)
  elseif ok and undo[name] then
    undo[name](table.unpack(arguments, 1, #texts))
  elseif ok and getmetatable(result) == "lunarray" then
    pcall(la.eval, result)
  elseif ok and type(result) == "function" then -- an iterator
    pcall(result, table.unpack(arguments, 1, #texts))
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
  local options = not ok and message:match("unknown option .*%((.*)%)") or ""
  options = options:gsub("^expected", ""):gsub("^the options are", ""):gsub(" or ", " ")
  for option in options:gmatch("[%w_]+") do
    for _, value in ipairs(everything) do
      call(name, with(texts, #texts + 1, ("{[%q] = %s}"):format(option, value)))
    end
  end
end

-- Tries each value alone and after each likely first argument. Longer lists grow from those that
-- worked, to get past the first checks.
local function try(name)
  local worked, effort = {}, slow[name] and 1 or 8
  local function note(texts)
    worked[#worked + 1] = call(name, texts) and texts or nil
  end
  note(pool.list(pool.examples[name] or ""))
  for _, last in ipairs(everything) do
    note({last})
    for _, first in ipairs(on_files[name] and pool.paths or pool.arrays) do
      if math.random(8) <= effort then
        note({first, last})
      end
    end
  end
  for _ = 1, 200 * effort do
    local texts = #worked > 0 and math.random() < 0.8 and pick(worked) or {pick(everything), "1"}
    note(with(texts, math.random(math.min(#texts + 1, 6)), pick(everything)))
  end
  assert(#worked > 0 or name == "la.timeit", name .. " never worked; give it an example")
  try_options(name, {})
  for _ = 1, math.min(#worked, effort) do
    local texts = pick(worked)
    try_options(name, {table.unpack(texts, 1, math.random(math.min(#texts, 1), #texts))})
  end
end

local function prepare(name)
  math.randomseed(tonumber(os.getenv("LUNARRAY_SEED")) or 1)
  values, everything = {}, joined(pool.arrays, pool.others)
  if on_files[name] then
    everything = joined(everything, joined(pool.paths, pool.named))
    pool.make_files()
  elseif name == "la.timeit" then -- a function that works would be timed for a third of a second
    values["function() end"] = {function() error("timed: it fails", 0) end}
  end
end

local function resources()
  values = nil
  collectgarbage()
  collectgarbage()
  local drafts = support.describe(entries(".")):find(".tmp", 1, true)
  return support.describe({bytes_held(), support.open_descriptors(), drafts})
end

local failures, held = 0, resources()
for _, name in ipairs(names) do
  prepare(name)
  local ok, message = pcall(try, name)
  if resources() ~= held or not ok then
    failures, held = failures + 1, resources()
    say(message or name .. " leaked")
  end
end
say(#names .. " functions called")
assert(failures == 0 and #names > 0, failures .. " functions failed")
