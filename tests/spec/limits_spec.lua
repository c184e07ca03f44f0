-- Each row of docs/limits.md: input at the limit works, and input just past it is refused.
local la = require "lunarray"
local scratch = require "scratch"
local support = require "support"
local path = scratch.path
la.set_device("cpu")

local function repeated(value, count)
  local list = {}
  for i = 1, count do
    list[i] = value
  end
  return list
end

local function stretched(...)
  return la.ones({}):broadcast_to(...)
end

-- Saves and loads again.
local function stored(name, data, options)
  la.save(path(name), data, options)
  return la.load(path(name))
end

local function drawn(plot, ...)
  return support.printed(plot, ...) ~= ""
end

-- A row's name, a text of its error, and a function that gives whether n worked. Only the long
-- suite tries what `slow` names ("at" or "both"); at a limit that is `too_large`, nothing does.
local cases = {
  {"Dimensions of an array", "32", function(n) return la.ones(repeated(1, n)):numdims() == n end},
  {"Elements of an array", "2^58", function(n) return stretched(n):elements() == n end},
  {"Elements of a sparse array's shape", "2^62",
   function(n) return la.sparse({{n}}, 5, {n})(n) == 5 end},
  {"Items in an index", "32", function(n) return la.ones(repeated(1, 32))[repeated(1, n)] == 1 end},
  {"Nesting of a table that becomes an array", "nested more than 32", function(n)
    local nested = 1
    for _ = 1, n do
      nested = {nested}
    end
    return la.array(nested):numdims() == n
  end},
  -- 2^28 is 2^14 rows of 2^14 - 1 with their own entries, and 2^28 + 1 is 17 of 15790320.
  {"Entries of a table that becomes an array", "268435456 entries", slow = "both", function(n)
    local rows = n % 2 == 0 and 1 << 14 or 17
    return la.array(repeated(repeated(true, n // rows - 1), rows)):count() == n - rows
  end},
  {"Entries of a table made from an array", "268435456 entries", too_large = true,
   function(n) return stretched(n):to_table() end},
  {"Parts of a `split`", "400000", function(n) return #la.zeros(n, "b8"):split(n) == n end},
  {"Bins of a `histogram`", "2^27", slow = "at",
   function(n) return la.range(1, 3):histogram(n):sum() == 3 end},
  {"Operands of `einsum`", "32 operands", function(n)
    return la.einsum(("i"):rep(n, ","), table.unpack(repeated(la.ones(3), n))) == 3
  end},
  {"Labels of `einsum`", "32 labels", function(n)
    local labels = "abcdefghijklmnopqrstuvwxyzABCDEFG"
    return la.einsum(labels:sub(1, 16) .. "," .. labels:sub(17, n) .. "->",
                     la.ones(repeated(1, 16)), la.ones(repeated(1, n - 16))) == 1
  end},
  {"An extent in a product of floats", "2^31 - 1", too_large = true,
   function(n) return stretched(20, n):matmul(stretched(n, 20)) end},
  {"An extent in a sparse product", "2^31 - 1", too_large = true,
   function(n) return la.sparse({{1, n}}, 5, {1, n}):matmul(stretched(n)) end},
  {"Elements of a matrix to solve or factorise", "2^31 - 1", too_large = true,
   function(n) return stretched(n, 1):qr() end},
  {"Decimals of `display`", "0 to 60",
   function(n) return support.printed(la.display, la.ones(1), n):find("1%." .. ("0"):rep(n)) end},
  {"Threads", "1 to 1024", function(n)
    local before = la.config()
    return la.config({threads = n}).threads == n and la.config(before)
  end},
  {"Bytes that a compressed file expands to", "limit of 1073741824", slow = "both", function(n)
    return #stored("a.h5", {a = la.zeros(n, "u8")}, {compress = true}).a == n
  end},
  {"Bytes in a row of text", "longer than 268435456", slow = "both", function(n)
    local _, info = la.load(scratch.write("a.csv", "a,b\n1," .. ("x"):rep(n - 3) .. "\n2,y\n"))
    return #info.columns.b[1] == n - 3
  end},
  {"Bytes in a .npy header", "longer than 65535", function(n)
    local header = "{'descr': '|u1', 'fortran_order': False, 'shape': (1,), }"
    header = header .. (" "):rep(n - #header - 1) .. "\n"
    return la.load(scratch.write("a.npy", "\x93NUMPY\2\0" .. ("<s4"):pack(header) .. "\7"))[1] == 7
  end},
  {"Bytes in a .npz name", "65530 bytes",
   function(n) return #next(stored("a.npz", {[("x"):rep(n)] = la.ones(1)})) == n end},
  {"Bytes in an ArrayFire key", "4096 bytes",
   function(n) return #next(stored("a.af", {[("x"):rep(n)] = la.ones(1)})) == n end},
  {"Dimensions in an ArrayFire file", "rank above 4",
   function(n) return stored("a.af", {a = la.ones(repeated(2, n))}).a:numdims() == n end},
  {"Pixels on a side of a PNG", "1000000 pixels",
   function(n) return stored("a.png", la.zeros(1, n, "u8")):size(2) == n end},
  {"Pixels on a side of a JPEG", "65500 pixels",
   function(n) return stored("a.jpg", la.zeros(n, 1, "u8")):size(1) == n end},
  {"Series in a plot", "1000 series", function(n) return drawn(la.plot, la.ones(2, n)) end},
  {"Bytes in a plot's text", "1000 bytes",
   function(n) return drawn(la.plot, {1, 2}, {title = ("x"):rep(n)}) end},
  {"Pixels on a side of a plot", "4096 pixels",
   function(n) return drawn(la.plot, {1, 2}, {size = {n, 200}}) end},
  {"Bins of `la.hist`", "1 to 1000000", function(n) return drawn(la.hist, {1, 2}, {bins = n}) end},
  {"Colours in a colour map", "256 colours",
   function(n) return drawn(la.imshow, la.eye(2), {colormap = repeated("red", n)}) end},
}

local stated = {}
for line in io.lines("docs/limits.md") do
  local name, limit = line:match("^| (.-) | (%d.-) |")
  if name then
    stated[name] = load("return " .. limit:gsub(",", ""):gsub("2^(%d+)", "(1 << %1)"))()
  end
end

describe("the limit on", function()
  scratch.for_each_test()
  local is_long = os.getenv("LUNARRAY_LONG")

  for _, case in ipairs(cases) do
    local name, text, works = table.unpack(case)
    local limit = assert(stated[name], name)
    stated[name] = nil
    if is_long or case.slow ~= "both" then
      it(name .. " refuses one more", function()
        support.fails(function() works(limit + 1) end, text)
      end)
    end
    if not case.too_large and (is_long or not case.slow) then
      it(name .. " can be reached", function() assert.truthy(works(limit)) end)
    end
  end
end)

it("every limit of the manual is tested", function() assert.same({}, stated) end)
