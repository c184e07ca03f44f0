-- The rule of particles.c: balls fall, and bounce where they meet the host's ground.
local la = require "lunarray"

local gravity, restitution = 9.81, 0.8

---Moves the particles on by `dt` seconds, and gives how many bounced.
---@param position lunarray.Array 3 x n
---@param velocity lunarray.Array 3 x n
---@param dt number
---@return integer
return function(position, velocity, dt)
  local height, rising = position[3], velocity[3]
  rising:subi(gravity * dt)
  position:addi(velocity * dt)

  ---@diagnostic disable-next-line: undefined-field
  local ground = la.ground(position[1], position[2])
  local below = height:lt(ground):eval()
  rising:assign(la.where(below, restitution * rising:abs(), rising))
  height:assign(la.maximum(height, ground))
  return below:count() --[[@as integer]]
end
