-- Estimates pi from the share of random points in a square that fall inside a quarter circle.
-- Usage: lunarray pi.lua [points]
local la = require "lunarray"

local n = tonumber(arg[1]) or 1e7

-- The draws, the test and the count fuse into one pass, so the points are never stored.
la.seed(1)
local x, y = la.randu(n), la.randu(n)
local share = (x * x + y * y):lt(1):count() / n

print(("pi is about %.5f +/- %.5f"):format(4 * share, 4 * math.sqrt(share * (1 - share) / n)))
