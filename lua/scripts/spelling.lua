-- Finds the name that was probably meant.
local spelling = {}

---The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local rows = {}
  for i = 0, #a do
    local row, above = {[0] = i}, rows[i - 1]
    for j = 1, #b do
      local x, y = a:byte(i), b:byte(j)
      row[j] = i == 0 and j
        or math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + (x == y and 0 or 1))
      if i > 1 and j > 1 and x == b:byte(j - 1) and y == a:byte(i - 1) then
        row[j] = math.min(row[j], rows[i - 2][j - 2] + 1)
      end
    end
    rows[i] = row
  end
  return rows[#a][#b]
end

---Case and underscores cost nothing, and a name that only goes on further costs little.
---@param typed string
---@param name string
---@return number
local function cost(typed, name)
  typed, name = typed:lower():gsub("_", ""), name:lower():gsub("_", "")
  local shared = 0
  while shared < #typed and typed:byte(shared + 1) == name:byte(shared + 1) do
    shared = shared + 1
  end
  local allowed = math.min(#typed // 3, 2)
  local edits = math.abs(#typed - #name) <= allowed and distance(typed, name) or math.huge
  if edits <= allowed then
    return edits - shared / 100
  end
  return shared >= 4 and shared == math.min(#typed, #name) and 3 - shared / 100 or math.huge
end

---The keys of a table that are nearest to a name and equally near, three at most, in order.
---@param typed string
---@param names table
---@return string[]
function spelling.nearest(typed, names)
  local found, least = {}, 100
  for name in next, names do
    local price = type(name) == "string" and name:find("^[%a_][%w_]*$") and cost(typed, name)
    if price and price < least then
      found, least = {name}, price
    elseif price == least then
      found[#found + 1] = name
    end
  end
  table.sort(found)
  return {table.unpack(found, 1, 3)}
end

return spelling
