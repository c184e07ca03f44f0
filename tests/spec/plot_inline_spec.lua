-- Plots shown in the terminal, or printed as text to a pipe.
local Terminal = require "terminal"
local la = require "lunarray"
local scratch = require "scratch"
local support = require "support"
local quote = support.quote

local SETTINGS = "LC_ALL=C.UTF-8 COLORTERM= TERM_PROGRAM= TMUX= STY= COLUMNS= "
local BRAILLE = "\xe2[\xa0-\xa3]"
local WAVES = [[local x = la.linspace(0, 10, 200)
  la.plot(x, {x:sin(), x:cos()}, {title = "Waves", xlabel = "time", legend = {"sine", "cosine"}})]]

local function shown(words, environment, columns)
  local terminal <close> = Terminal.start{environment = SETTINGS .. (environment or ""),
    command = quote(support.program) .. " " .. words, columns = columns}
  local output, status = terminal:wait()
  assert.equal(0, status, output)
  return (output:gsub("\r\n", "\n"))
end

local function on_terminal(script, environment, columns)
  return shown("-e " .. quote(script), environment, columns)
end

local function piped(script, environment)
  local output, status = support.shell(("%s %s %s -e %s"):format(
    SETTINGS, environment or "", quote(support.program), quote(script)))
  assert.equal(0, status, output)
  return output
end

local function widest(output)
  local most = 0
  for line in Terminal.plain(output):gmatch("[^\n]+") do
    most = math.max(most, utf8.len(line))
  end
  return most
end

describe("a plot on a terminal", function()
  it("is braille in colour, with its text", function()
    local output = on_terminal(WAVES)
    assert.matches(BRAILLE, output)
    assert.matches("\27%[0;38;5;%d+m", output)
    assert.matches("Waves.*1%.0 ┤.*%-1%.0 ┤.*10\n +time\n.*sine.*cosine\n$", Terminal.plain(output))
    assert.matches("\27[0;38;2;42;111;187m", on_terminal(WAVES, "COLORTERM=truecolor"), 1, true)
  end)

  it("fills the width, and never passes it", function()
    local long = ("a long text "):rep(20)
    local script = WAVES .. ([[ la.hist(x, {ylabel = %q}) la.imshow(x * x.T * 1e9, {title = %q})
      la.scatter(x + 1e9, x / 1e9, {values = x, legend = %q})]]):format(long, long, long)
    for _, columns in ipairs({12, 33, 80, 150}) do
      local width = widest(on_terminal(script, "", columns))
      assert.is_true(width <= columns and width >= columns - 1, width)
    end
  end)

  it("has no escapes under NO_COLOR or a dumb terminal, and markers tell series apart", function()
    for _, setting in ipairs({"NO_COLOR=1", "TERM=dumb", "NO_COLOR=1 TERM=xterm-kitty"}) do
      local output = on_terminal(WAVES .. " la.imshow(la.eye(3))", setting)
      assert.is_nil(output:find("\27"))
      assert.matches("* sine   + cosine", output, 1, true)
    end
  end)

  it("is ASCII outside a UTF-8 locale", function()
    local output = on_terminal(WAVES .. " la.hist(x, {title = 'é'}) la.imshow(la.eye(3))",
                               "LC_ALL=C")
    assert.is_nil(output:find("[\128-\255]"))
  end)

  it("shows an image as coloured half cells", function()
    local output = on_terminal("la.imshow(la.array({{{1, 0, 0}}, {{0, 0, 1}}}))", "COLORTERM=24bit")
    assert.matches("38;2;255;0;0;48;2;255;0;0m▀.*38;2;0;0;255;48;2;0;0;255m▀", output)
  end)

  it("sends none of a text's control characters", function()
    local output = on_terminal([[local text = "a\27]0;b\a\u{9b}\r\255"
      la.plot({1, 2}, {title = text, xlabel = text, ylabel = text, legend = text})]], "NO_COLOR=1")
    assert.equal(4, select(2, output:gsub("a\u{fffd}]0;b" .. ("\u{fffd}"):rep(4), "")))
  end)

  it("returns to the REPL's prompt, and echoes nothing", function()
    local terminal <close> = Terminal.repl{environment = SETTINGS}
    assert.matches(BRAILLE .. ".*\n[ %d]+$", terminal:says("la.range(1, 9):plot()"))
  end)

  it("is refused in a sandbox", function()
    local host = support.program:gsub("lunarray$", "test_repl_host")
    local terminal <close> = Terminal.repl{command = host, columns = 200}
    for _, name in ipairs({"plot", "scatter", "hist", "imshow"}) do
      assert.matches("sandbox turns off", terminal:says(("la.ones(2):%s()"):format(name)))
    end
    assert.equal("false", terminal:says("la.can_show()"))
  end)
end)

describe("a terminal that shows pictures", function()
  scratch.for_each_test()

  it("stops gnuplot at Ctrl-C, and returns to the prompt", function()
    support.shell("chmod +x " .. scratch.write("gnuplot",
      "#!/bin/sh\necho begun >/dev/tty; exec /bin/sleep 100"))
    local terminal <close> = Terminal.repl{
      environment = SETTINGS .. "TERM_PROGRAM=WezTerm PATH=" .. scratch.path("")}
    terminal:send("la.plot({1, 2})\r")
    terminal:expect("begun")
    terminal:send("\3")
    assert.matches("interrupted", (terminal:answer()))
    assert.equal("2", terminal:says("1 + 1"))
  end)

  it("is sent the PNG that a save would write", function()
    la.plot({1, 3, 2}, {file = scratch.path("a.png")})
    local expected = support.shell("base64 -w0 " .. scratch.path("a.png"))
    local kitty = on_terminal("la.plot({1, 3, 2})", "TERM=xterm-kitty")
    assert.matches("^\27_Ga=T,f=100,.*\27_Gm=0;[^\27]+\27\\\n$", kitty)
    assert.equal(expected .. "\n", (kitty:gsub("\27_G.-;", ""):gsub("\27\\", "")))
    local iterm = on_terminal("la.plot({1, 3, 2})", "TERM_PROGRAM=iTerm.app")
    assert.equal(expected, iterm:match("^\27]1337;File=inline=1;.-:(.*)\a\n$"))
  end)

  it("gets text without gnuplot, or through a multiplexer", function()
    for _, setting in ipairs({"PATH=" .. scratch.path(""), "TMUX=1"}) do
      assert.matches(BRAILLE, on_terminal(WAVES, "TERM=xterm-kitty " .. setting))
    end
  end)
end)

describe("a plot in a pipe", function()
  it("is plain text, as wide as COLUMNS", function()
    assert.is_nil(piped(WAVES, "TERM=xterm-kitty"):find("\27"))
    assert.same({79, 39}, {widest(piped(WAVES)), widest(piped(WAVES, "COLUMNS=40"))})
  end)

  it("has each thing in its place", function()
    assert.equal([[
4 +                *
  |        *
2 +
  |
0 +*
  ++-------+-------+
   0       1       2
]], piped("la.scatter({0, 1, 2}, {0, 2.5, 4}, {xlim = {0, 2}, ylim = {0, 4}})",
          "LC_ALL=C COLUMNS=21"))
  end)

  it("keeps a spike among a million points", function()
    local output = piped("local y = la.zeros(1e6) y[250000] = 1 y:plot()", "LC_ALL=C")
    assert.matches("^1%.0 %+" .. (" "):rep(19) .. "%*\n", output)
  end)

  it("is a picture or a clear message for any data", function()
    local script = [[
      math.randomseed(1)
      local show, drawn = print, 0
      print = function() drawn = drawn + 1 end
      local data = {{}, {0}, {1, 1}, {0 / 0}, {1 / 0, 1}, {-1e308, 1.7e308}, {5e-324, 1e-323},
        {1, 1 + 2 ^ -52}, {1e-300, 1e300}, {{1, 2}, {3}}, {"a"}, la.zeros(0), la.zeros(0, 3),
        la.array(2), la.ones(1, 2), la.eye(2, "b8"), la.randn(2, 2, 3), la.randn(2, 2, 4),
        la.randu(2, "u64"), la.randu(2, "s8"), la.randn(2, "f16"), la.randn(900), la.zeros(20000)}
      local choices = {xlog = true, ylog = true, clog = true, xlim = {2, 1}, ylim = {1e-9, 1e9},
        aspect = "equal", density = true, bins = 3, values = la.array({1, 0 / 0}), groups = {1, 2},
        style = "points", legend = "a", clim = {1, 1 + 1e-15}}
      local names = {"aspect", "bins", "clim", "clog", "density", "groups", "legend", "style",
        "values", "xlim", "xlog", "ylim", "ylog"}
      for _ = 1, 1500 do
        local name, option = ({"plot", "scatter", "hist", "imshow"})[math.random(4)],
          names[math.random(#names)]
        local x = data[math.random(#data)]
        local options = {[option] = math.random(2) == 1 and choices[option] or nil}
        local ok, message = pcall(la[name], x, options)
        if ok and name:find("^[ps]") then
          ok, message = pcall(la[name], x, x, options)
        end
        if not ok and (message:find("attempt to") or message:find("bad ")
                       or message:find("has no int")) then
          show(name, option, message)
        end
      end
      show(drawn > 700)]]
    assert.equal("true\n", piped(script, "LUNARRAY_DEVICE=cpu"))
  end)
end)

describe("an example", function()
  for name, arguments in pairs{black_scholes = "", conjugate_gradient = "15", heat = "17 5",
                               kmeans = "", least_squares = "", life = "5 32", mandelbrot = "64 9",
                               nbody = "32 2", pca = "", spectral_filter = ""} do
    it(name .. " draws on a terminal, after the results that it prints to a pipe", function()
      local words = ("scripts/examples/%s.lua %s"):format(name, arguments)
      local results = support.shell(("LUNARRAY_DEVICE=cpu %s %s"):format(support.program, words))
      local output = shown(words)
      assert.equal(results, output:sub(1, #results))
      assert.is_nil(results:find("└"))
      assert.matches("└", output)
    end)
  end
end)
