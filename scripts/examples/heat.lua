-- Lets a square plate cool, with its edges held at zero, by explicit finite differences.
-- Usage: lunarray heat.lua [points a side [steps]]
local la = require "lunarray"

local n, steps = tonumber(arg[1]) or 257, tonumber(arg[2]) or 2000
local rate = 0.2 -- diffusivity * dt / dx^2, which must not exceed 0.25

-- A hump of sines keeps its shape as it decays, so the answer is known.
local wave = la.linspace(0, math.pi, n):sin()
local u = wave * wave.T

for _ = 1, steps do
  local inside = u["2:-2, 2:-2"]
  local neighbours = u["1:-3, 2:-2"] + u["3:-1, 2:-2"] + u["2:-2, 1:-3"] + u["2:-2, 3:-1"]
  inside:addi(rate * (neighbours - 4 * inside))
end

local exact = math.exp(-2 * math.pi ^ 2 * rate * steps / (n - 1) ^ 2)
print(("peak after %d steps %.4f (the heat equation gives %.4f)"):format(steps, u:max(), exact))

if la.can_show() then
  la.imshow(u, {title = "The plate at the end", colormap = "inferno", clim = {0, 1},
                clabel = "temperature"})
end
