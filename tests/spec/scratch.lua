-- A folder of files for each test, and what the specs of files share.
local assert = require "luassert"
local busted = require "busted"
local la = require "lunarray"
local support = require "support"

local scratch = {}
local folder

-- Gives each test of the calling spec a new folder.
function scratch.for_each_test()
  busted.before_each(function() folder = support.shell("mktemp -d"):gsub("\n", "") end)
  busted.after_each(function() support.shell("rm -r " .. folder) end)
end

function scratch.path(name) return folder .. "/" .. name end

-- Gives the file's path.
function scratch.write(name, bytes)
  local file <close> = assert(io.open(scratch.path(name), "wb"))
  file:write(bytes)
  return scratch.path(name)
end

function scratch.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

-- Checks that loading those bytes fails, with a message that has the name and the given texts.
function scratch.refused(name, bytes, ...)
  support.fails(function() la.load(scratch.write(name, bytes)) end, name, ...)
end

-- Checks that arrays have the same dtype, shape and bits.
function scratch.identical(expected, found)
  assert.same({expected:dtype(), expected.shape, expected:to_ctype()},
    {found:dtype(), found.shape, found:to_ctype()})
end

-- Arrays of a dtype in every order, with views, rank 0 and no elements among them.
function scratch.layouts(dtype)
  local cube = la.randu(2, 3, 4, dtype)
  return {cube, cube:copy("c"), cube.T:flip(3), cube[":, 2, 1:4:2"], cube[":, 1, 1"],
          la.ones({}, dtype), la.zeros(0, 3, dtype)}
end

return scratch
