local support = require "support"

local iris = "../shared/data/csv/iris.csv"
local with_iris = select(2, support.shell("test -r " .. iris)) == 0 and it or pending

local function example(name, ...)
  local output, status = support.run({"scripts/examples/" .. name .. ".lua", ...})
  assert.equal(0, status, output)
  return (output:gsub(" +", " "))
end

-- The figures for fruit.csv are NumPy's.
describe("the example", function()
  it("least_squares fits firmness to size", function()
    local output = example("least_squares")
    assert.matches("constant 4.4324 +- 0.6779\nheight_cm -0.524738 +- 0.05929\n", output, 1, true)
    assert.matches("R squared 0.6138", output, 1, true)
  end)

  it("pca finds the directions of the fruit", function()
    local output = example("pca")
    assert.matches("1 explains 52.10%: 0.7691 0.3241 -0.5509", output, 1, true)
    assert.matches("2 explains 42.74%: 0.1046 0.7864 0.6088", output, 1, true)
  end)

  with_iris("pca finds the known components of " .. iris, function()
    assert.matches("explains 72.96%%.*explains 22.85%%", example("pca", iris))
  end)

  it("softmax_regression tells the fruit apart", function()
    local output = example("softmax_regression")
    local loss, accuracy = output:match("out: 15 rows, loss (%S+), %a+ (%S+)")
    assert.is_true(tonumber(loss) < 0.2 and tonumber(accuracy) > 0.9)
  end)
end)
