-- Sorting, searching, running totals and counting.
local la = require "lunarray"

---@type table<string, fun(...: lunarray.Array): ...>
local rows = {
  sort_single = la.sort, sort_double = la.sort, sort_labels = la.sort, sort_columns = la.sort,
  sort_pairs = la.sort,
  argsort = la.argsort, searchsorted = la.searchsorted, bincount = la.bincount,
  cumsum = la.cumsum, cumprod = la.cumprod, cummin = la.cummin, cummax = la.cummax,
}

function rows.sort_rows(x)
  return x:sort(2)
end
rows.sort_short_rows = rows.sort_rows

function rows.topk(x)
  return (x:topk(10))
end

function rows.unique(x)
  return x:unique({counts = true})
end

function rows.interp(known, x)
  return x:interp(known, known)
end

function rows.cumsum_rows(x)
  return x:cumsum(2)
end

function rows.histogram(x)
  return x:histogram(100)
end

return rows
