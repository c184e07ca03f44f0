-- Moves bodies under each other's gravity, by leapfrog steps, and checks that energy is kept.
-- Usage: lunarray nbody.lua [bodies [steps]]
local la = require "lunarray"

local n, steps = tonumber(arg[1]) or 1024, tonumber(arg[2]) or 100
local dt, softening, mass = 0.01, 0.1, 1 / n

-- A cluster at rest, with a body a row.
la.seed(1)
local position, velocity = la.randn(n, 3), la.zeros(n, 3)

-- From every body to every other. These arrays fuse into the sums that use them.
---@return lunarray.Array offset n x n x 3
---@return lunarray.Array distance n x n
local function pairs_apart()
  local offset = position:reshape(n, 1, 3) - position:reshape(1, n, 3)
  local x, y, z = offset[":, :, 1"], offset[":, :, 2"], offset[":, :, 3"]
  return offset, la.sqrt(x * x + y * y + z * z + softening ^ 2)
end

---@return lunarray.Array
local function acceleration()
  local offset, distance = pairs_apart()
  return mass * (offset / (distance * distance * distance)):sum(1, {keep = false})
end

---@return number kinetic, number potential
local function energy()
  local _, distance = pairs_apart()
  local with_itself = n / softening
  return mass / 2 * (velocity ^ 2):sum(), -mass ^ 2 / 2 * ((1 / distance):sum() - with_itself)
end

local _, before = energy()
for _ = 1, steps do
  position:addi(dt / 2 * velocity)
  velocity:addi(dt * acceleration())
  position:addi(dt / 2 * velocity)
end
local kinetic, potential = energy()

print(("energy before %.5f"):format(before))
print(("energy after %.5f, of which %.5f is kinetic"):format(kinetic + potential, kinetic))

if la.can_show() then
  la.scatter(position[":, 1"], position[":, 2"],
             {values = velocity:norm(2, 2), title = "The cluster, falling inwards",
              clabel = "speed", colormap = "plasma", aspect = "equal"})
end
