-- Conway's game of life, from five cells that take 1103 generations to settle.
-- Usage: lunarray life.lua [generations [cells a side]]
local la = require "lunarray"

local generations, n = tonumber(arg[1]) or 1103, tonumber(arg[2]) or 640
local around = la.array({{1, 1, 1}, {1, 0, 1}, {1, 1, 1}})
local middle = n // 2

local alive = la.zeros(n, n, "b8")
local centre = {middle - 1, middle + 1}
alive[{centre, centre}] = la.array({{0, 1, 1}, {1, 1, 0}, {0, 1, 0}}, "b8")

for _ = 1, generations do
  local neighbours = alive:convolve(around, "same")
  alive = neighbours:eq(3) | (alive & neighbours:eq(2))
end

local window = {{math.max(middle - 15, 1), math.min(middle + 16, n)},
                {math.max(middle - 39, 1), math.min(middle + 40, n)}}
for _, row in ipairs(la.where(alive[window], ("#"):byte(), ("."):byte()):to_table()) do
  print(string.char(table.unpack(row)))
end
print(("after %d generations, population %d"):format(generations, alive:count()))

if la.can_show() then
  local cells = alive:find() - 1
  la.scatter(cells // n + 1, cells % n + 1,
             {title = "Living cells, and the gliders that left", aspect = "equal",
              xlim = {0, n + 1}, ylim = {n + 1, 0}})
end
