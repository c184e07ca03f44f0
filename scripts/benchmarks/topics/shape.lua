-- Views and rearrangements of n x n arrays in f32, and compression.
local la = require "lunarray"

---@type table<string, fun(...: lunarray.Array): ...>
local rows = {diff = la.diff, diag = la.diag, tril = la.tril, triu = la.triu}
rows.meshgrid = la.meshgrid
rows.diagonal, rows.stack_first, rows.repeat_counts = la.diag, la.stack, la.repeat_each

function rows.as_strided(a)
  return a:as_strided({#a - 15, 16}, {1, 1}):sum(2)
end

function rows.squeeze(a)
  return a:unsqueeze(2):squeeze()
end

function rows.broadcast_to(a)
  return a:broadcast_to(#a, #a, 2)
end

function rows.split(a)
  return table.unpack(a:split(5))
end

function rows.slice_at(a)
  return a:slice(3, 2)
end

function rows.tensors(a)
  local total = 0
  for _, tensor in a:tensors(1) do
    total = total + tensor:sum()
  end
  return total
end

function rows.stack_last(a, b)
  return a:stack(b, 3)
end

function rows.take(a, _, indices)
  return a:take(indices, 2)
end

function rows.tile(a)
  return a:tile(2, 2)
end

function rows.repeat_rows(a)
  return a:repeat_each(3, 1)
end

function rows.repeat_columns(a)
  return a:repeat_each(3, 2)
end

function rows.roll(a)
  return a:roll({1, -1})
end

for _, mode in ipairs({"constant", "edge", "reflect", "wrap"}) do
  rows["pad_" .. mode] = function(a)
    return a:pad(3, {mode = mode})
  end
end

function rows.compress(a)
  return a:compress():decompress()
end

function rows.halve(a)
  return a:compress("f16"):decompress()
end

return rows
