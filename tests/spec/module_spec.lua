-- The module as a whole: errors, devices, settings and odd arguments.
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

  it("gives a result or a message for any arguments", function()
    -- Arguments are checked above the back ends, and a GPU would compile a kernel for each mix.
    local device = la.device()
    finally(function() la.set_device(device) end)
    la.set_device("cpu")
    local untouched = {config = true, set_default_dtype = true, set_device = true, load = true,
                       save = true, save_array = true, read_array = true, display = true,
                       help = true, who = true, explain = true, plot = true, scatter = true,
                       hist = true, imshow = true}
    local names, functions = {}, {}
    for _, source in ipairs({la, debug.getmetatable(la.i)}) do
      for name, value in pairs(source) do
        if type(value) == "function" and not untouched[name] then
          names[#names + 1], functions[name] = name, value
        end
      end
    end
    table.sort(names)
    local function arrays()
      local freed = la.ones(2)
      freed:free()
      return {la.ones(2, 3), la.ones(3, "s32"), la.zeros(0, 2), la.array(2), la.ones(2, "b8"),
              la.ones(20, 20, "c32").T, la.range(1, 300), la.i, freed}
    end
    local others = {0, 1, 2, -1, 33, 0.5, 0 / 0, math.mininteger, math.maxinteger, true, "", "u8",
                    "c", "1:2", {}, {2, 1}, {{}}, {{1, 2}}, {keep = false}, {re = 1}, io.stdout,
                    false, coroutine.create(print)}
    math.randomseed(1)
    for _, name in ipairs(names) do
      local pool = arrays()
      for _ = 1, 300 do
        local arguments = {}
        for i = 1, math.random(0, 4) do
          local from = math.random() < 0.8 / i and pool or others
          arguments[i] = from[math.random(#from)]
        end
        local ok, result = pcall(functions[name], table.unpack(arguments))
        assert(ok or result:find(": ") and not result:find("internal"), name)
        if ok and getmetatable(result) == "lunarray" then
          pcall(la.eval, result)
        end
      end
    end
    holds({2}, la.ones(1) + 1)
  end)
end)
