-- Draws the Mandelbrot set, and estimates its area.
-- Usage: lunarray mandelbrot.lua [points a side [steps]]
local la = require "lunarray"

local n, steps = tonumber(arg[1]) or 640, tonumber(arg[2]) or 200
local side = 2.5

-- A row of real parts and a column of imaginary ones broadcast to the plane.
local c = la.linspace(-2, -2 + side, n).T + la.linspace(-side / 2, side / 2, n) * la.i
local z = c
for _ = 2, steps do
  z = z * z + c
end
local inside = z:abs():le(2) -- a point that escaped is large, infinite or NaN

local rows, columns = la.linspace(1, n, 25):round(), la.linspace(1, n, 61):round()
local picture = la.where(inside[{rows, columns}], ("#"):byte(), (" "):byte()):as_type("u8")
for row = 1, #picture do
  print(picture[row]:to_ctype())
end
print(("area %.3f"):format(inside:count() * (side / (n - 1)) ^ 2))

if la.can_show() then
  -- Outside the set, the colour is how many steps a point lasts.
  local orbit, lasted = c, la.ones(n, n)
  for _ = 1, math.min(steps, 60) do
    lasted, orbit = lasted + orbit:abs():le(2), orbit * orbit + c
  end
  la.imshow(la.where(inside, 1, lasted), {colormap = "magma", colorbar = false,
                                          extent = {-2, -2 + side, -side / 2, side / 2}})
end
