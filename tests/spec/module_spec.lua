-- The module as a whole: errors, devices and settings.
local la = require "lunarray"
local support = require "support"
local holds, fails = support.holds, support.fails

describe("an error", function()
  it("names the function and the calling line", function()
    local line = debug.getinfo(1, "l").currentline + 1
    local message = fails(function() return la.ones(2):flip("x") end)
    assert.matches(("module_spec.lua:%d: flip: argument 1 must be an integer"):format(line),
                   message, 1, true)
  end)

  it("points from a dot to a colon, and from a table to la.array", function()
    fails(function() la.ones(2).sum(1) end, "must be an array, not 1", "a:sum")
    fails(function() la.sum({1, 2}) end, "not a table (la.array makes one)")
  end)

  it("inside a coroutine leaves the library usable", function()
    local worker = coroutine.create(function(a)
      coroutine.yield(a + 1)
      return a + la.ones(3)
    end)
    local _, result = coroutine.resume(worker, la.ones(2))
    assert.matches("add: ", select(2, coroutine.resume(worker)))
    holds({2, 2}, result)
  end)
end)

describe("devices and settings", function()
  it("list the CPU and the device in use", function()
    local names = la.devices()
    assert.equal("cpu", names[1])
    assert.matches(la.device(), table.concat(names, " "), 1, true)
    assert.equal(la.device(), la.ones(1000):device())
  end)

  it("mix operands from the CPU with any others", function()
    local here = la.ones(1000):to("cpu")
    assert.equal("cpu", here:device())
    assert.equal(2000, (here + la.ones(1000)):sum())
  end)

  it("refuse a device that is absent", function()
    fails(function() la.set_device("cuda:15") end, "set_device: ", "cuda")
    fails(function() la.ones(1):to("abacus") end, "abacus")
    fails(function() la.ones(1):to() end, "a string")
  end)

  it("change only what is named", function()
    local settings = la.config()
    finally(function() la.config(settings) end)
    assert.same({threads = 3, fuse = true, jit = settings.jit, tf32 = false},
                la.config{threads = 3})
    fails(function() la.config{threads = 0} end, "config: ")
    fails(function() la.config{threads = (1 << 32) + 1} end, "config: ")
    fails(function() la.config{thread = 1} end, "unknown option")
  end)

  it("tell the time", function()
    local start = la.clock()
    os.execute("sleep 0.01")
    assert.is_true(la.clock() - start >= 0.01)
  end)
end)

describe("the module", function()
  it("is the same when it is loaded again", function()
    package.loaded.lunarray = nil
    assert.is_true(rawequal(la, (require "lunarray")))
  end)
end)
