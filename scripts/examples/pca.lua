-- Finds the principal components of a CSV file's numeric columns, each scaled to unit variance.
-- Usage: lunarray pca.lua [file.csv]
-- Without a file it reads fruit.csv, whose measurements are made up.
local la = require "lunarray"

local data, info = la.load(arg[1] or arg[0]:gsub("[^/]*$", "fruit.csv", 1))
local rows = data[data:isfinite():all(2)]
assert(#rows >= 2 and not rows:is_empty(), "it needs two rows of numbers without a gap")

local spread = rows:std(1)
local standard = (rows - rows:mean(1)) / la.where(spread:gt(0), spread, 1)
local _, lengths, directions = standard:svd()

-- A direction's sign is arbitrary, so make its largest weight positive.
directions = directions * directions:take_along(directions:abs():argmax(1), 1):sign()
local shares = lengths ^ 2 / (lengths ^ 2):sum()

print(("%d of %d rows, by %s"):format(#rows, #data, table.concat(info.names, ", ")))
for k, share in ipairs(shares) do
  local weights = directions[{{}, k}]:to_table()
  print(("component %d explains %.2f%%:"):format(k, 100 * share)
    .. (" %7.4f"):rep(#weights):format(table.unpack(weights)))
end
print("scores", standard:matmul(directions))

if la.can_show() then
  local scores, second = standard:matmul(directions), math.min(2, #shares)
  la.scatter(scores[":, 1"], scores[{{}, second}],
             {title = "Scores", xlabel = "component 1", ylabel = "component " .. second})
end
