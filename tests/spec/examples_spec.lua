local support = require "support"

local with_iris, iris = support.with_data("csv/iris.csv")

local function example(name, ...)
  local output, status = support.run({"scripts/examples/" .. name .. ".lua", ...})
  assert.equal(0, status, output)
  return (output:gsub(" +", " "))
end

local function number_after(text, output)
  return tonumber(output:match(text .. " (%-?[%d.]+)"))
end

-- The figures for fruit.csv are NumPy's.
describe("the example", function()
  it("kmeans finds the three kinds of fruit", function()
    assert.matches("sizes 20, 20, 20\ninertia 39.1830\n", example("kmeans"), 1, true)
  end)

  with_iris("kmeans finds the known clusters of " .. iris, function()
    local output = example("kmeans", iris, "3", "1", "51", "101")
    assert.matches("sizes 50, 62, 38\ninertia 78.8514\n", output, 1, true)
  end)

  it("heat decays as the heat equation says", function()
    local exact = math.exp(-2 * math.pi ^ 2 * 0.2 * 500 / 64 ^ 2)
    support.near(exact, number_after("steps", example("heat", "65", "500")), 3e-4)
  end)

  it("black_scholes gives the textbook prices", function()
    local output = example("black_scholes")
    assert.matches("call 10.4506, put 5.5735", output, 1, true)
    assert.matches("calls 18.140", output, 1, true)
  end)

  it("nbody collapses a cluster and keeps its energy", function()
    local output = example("nbody", "300", "50")
    local before = number_after("before", output)
    -- Without softening, a normal cluster of unit mass has the energy -1 / (2 sqrt(pi)).
    support.near(-0.5 / math.sqrt(math.pi), before, 0.03)
    support.near(before, number_after("after", output), 3e-5)
    assert.is_true(number_after("of which", output) > 0.002)
  end)

  it("mandelbrot draws the set and finds its area", function()
    local output = example("mandelbrot", "256", "300")
    support.near(1.5066, number_after("area", output), 0.02)
    assert.matches(("#"):rep(40), output)
  end)

  it("pi is within five standard errors", function()
    support.near(0, number_after("about", example("pi", "1e6")) - math.pi, 5 * 1.64e-3)
  end)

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
