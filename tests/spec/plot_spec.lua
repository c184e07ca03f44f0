-- Plots saved as pictures: their pixels, their text, and what happens when gnuplot fails.
local la = require "lunarray"
local scratch = require "scratch"
local support = require "support"
local fails, quote = support.fails, support.quote

scratch.for_each_test()

local function saved(name, draw, options, ...)
  options.file = scratch.path(name)
  local arguments = {...}
  arguments[#arguments + 1] = options
  draw(table.unpack(arguments))
  return options.file
end

-- The pixels inside the frame, whose sides are the first and last long dark lines.
local function framed(draw, options, ...)
  local pixels = la.load(saved("a.png", draw, options, ...))[":, :, 1:3"]:to("cpu")
  local is_dark = pixels:max(3):lt(0.75) & (pixels:max(3) - pixels:min(3)):lt(0.1)
  local function sides(dim)
    local lines = is_dark:mean(dim):flat():gt(0.5):find()
    return {lines[1] + 2, lines[-1] - 2}
  end
  return pixels[{sides(2), sides(1)}]
end

local function reds(pixels)
  return (pixels[":, :, 1"] - pixels[":, :, 2"]):gt(0.3)
end

-- Whether a mask has anything near a place, given as shares from the left and from the bottom.
local function marked(mask, u, v)
  local function around(share, extent)
    local middle = math.floor(share * extent)
    return {math.max(middle - 3, 1), math.min(middle + 4, extent)}
  end
  return mask[{around(1 - v, mask:size(1)), around(u, mask:size(2))}]:any()
end

local function in_red(draw, options, ...)
  options.color = "#ff0000"
  options.xlim, options.ylim = options.xlim or {0, 1}, options.ylim or {0, 1}
  return reds(framed(draw, options, ...))
end

local function colour_at(pixels, u, v)
  return pixels[{math.ceil((1 - v) * #pixels), math.ceil(u * pixels:size(2))}]
end

local function svg_texts(draw, options, ...)
  local svg, texts = scratch.read(saved("a.svg", draw, options, ...)), {}
  assert.is_nil(svg:find("]]>", 1, true) or svg:gsub("&%a+;", ""):find("&"))
  assert.is_truthy(utf8.len(svg))
  for text in svg:gmatch("<text>(.-)</text>") do
    text = text:gsub("<.->", ""):gsub("&(%a+);", {amp = "&", lt = "<", gt = ">"})
    texts[text] = (texts[text] or 0) + 1
  end
  return texts
end

describe("la.plot", function()
  it("joins points, and leaves a gap at NaN and a dot for a lone point", function()
    local x, y = {0.1, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9}, {0.1, 0.5, 0 / 0, 0.5, 1 / 0, 0.5, 0.9}
    local red = in_red(la.plot, {}, x, y)
    assert.same({true, false, true, false, true, false},
                {marked(red, 0.2, 0.3), marked(red, 0.4, 0.5), marked(red, 0.5, 0.5),
                 marked(red, 0.6, 0.5), marked(red, 0.8, 0.7), marked(red, 0.2, 0.7)})
  end)

  it("draws each column in its colour, and clips at the limits", function()
    local pixels = framed(la.plot, {color = {"#ff0000", "#0000ff"}, xlim = {0, 1}, ylim = {0, 4}},
                          {-1e9, 1e9}, la.array({{1, 3}, {1, 3}}))
    assert.is_true(marked(reds(pixels), 0.5, 0.25) and not marked(reds(pixels), 0.5, 0.75))
    assert.is_true(marked(reds(pixels:flip(3)), 0.5, 0.75))
  end)

  it("makes a power law straight on log axes", function()
    local x = la.range(-5, 100)
    local red = in_red(la.plot, {xlog = true, ylog = true, xlim = {1, 100}, ylim = {1, 1e4}},
                       x, x ^ 2)
    assert.is_true(marked(red, 0.25, 0.25) and marked(red, 0.75, 0.75))
    assert.is_false(marked(red, 0.5, 0.25))
  end)

  for _, count in ipairs({5000, support.has.speed and 10000000 or 100003}) do
    it(("keeps spikes, gaps and the end of %d points"):format(count), function()
      local y = 0.5 + 0.01 * la.randu(count)
      y[count // 5 + 7], y[count // 5 * 2 + 3], y[-1] = 0.9, 0.1, 0.8
      y[{{count // 10 * 6, count // 10 * 7}}] = 0 / 0
      -- A step with one missing point has no riser.
      y[{{count // 10 * 8, count // 10 * 9}}] = 0.2
      y[count // 10 * 8], y[count // 10 * 9] = 0 / 0, 0 / 0
      local red = in_red(la.plot, {xlim = {0, 1.25 * count}}, y)
      assert.is_true(marked(red, 0.16, 0.89) and marked(red, 0.32, 0.11) and marked(red, 0.8, 0.79))
      assert.is_true(marked(red, 0.4, 0.5) and marked(red, 0.68, 0.2))
      assert.is_false(marked(red, 0.52, 0.5) or marked(red, 0.64, 0.35) or marked(red, 0.24, 0.7))
    end)
  end

  it("keeps a wide gap among many small ones", function()
    la.seed(1)
    local y = la.where(la.randu(200000):lt(0.3), 0 / 0, 0.5 + 0.01 * la.randu(200000))
    for _, first in ipairs({20000, 60000, 100000, 140000}) do
      y[{{first, first + 20000}}] = 0 / 0
    end
    local red = in_red(la.plot, {xlim = {0, 200000}}, y)
    for tenth = 0, 8 do
      assert.equal(tenth % 2 == 0, marked(red, tenth / 10 + 0.05, 0.5))
    end
  end)

  it("draws no chords in a curve that goes round many times", function()
    local angle = la.range(1, 100000, 1, "f64") * (math.pi / 2)
    local red = in_red(la.plot, {}, 0.5 + 0.4 * angle:cos(), 0.5 + 0.4 * angle:sin())
    assert.is_true(marked(red, 0.7, 0.7) and marked(red, 0.2, 0.4) and marked(red, 0.4, 0.8))
    assert.is_false(marked(red, 0.5, 0.5) or marked(red, 0.6, 0.5) or marked(red, 0.85, 0.85))
  end)

  it("labels ticks so that they differ, at any magnitude", function()
    assert.is_truthy(svg_texts(la.plot, {}, {1700000000, 1700000005}, {1, 2})["1700000003"])
    assert.is_truthy(svg_texts(la.plot, {}, {-1e308, 1.7e308})["1e308"])
    assert.is_truthy(svg_texts(la.plot, {}, {1e-9, 7e-9})["3e\u{2212}9"])
    assert.is_truthy(svg_texts(la.plot, {}, {5, 5})["5.0"])
  end)
end)

describe("la.scatter", function()
  for _, count in ipairs({100, support.has.speed and 10000000 or 20000}) do
    it(("shows one outlier beside %d points"):format(count), function()
      local x, y = 0.1 + 0.2 * la.randu(count), 0.1 + 0.1 * la.randu(count)
      x[7], y[7], x[8], y[9] = 0.9, 0.7, 0 / 0, 5
      local red = in_red(la.scatter, {}, x, y)
      assert.is_true(marked(red, 0.9, 0.7) and red[{{-90, -55}, {80, 200}}]:any())
      assert.is_false(marked(red, 0.7, 0.9) or marked(red, 0.55, 0.42) or marked(red, 0.9, 0.3))
    end)
  end

  for _, count in ipairs({1, 6000}) do
    it(("colours %d points by their values"):format(2 * count), function()
      local places = la.array({0.25, 0.75}):repeat_each(count)
      local pixels = framed(la.scatter, {values = places, colormap = {"#0000ff", "#ff0000"},
                                         colorbar = false, xlim = {0, 1}, ylim = {0, 1}},
                            places, places)
      assert.is_true(marked(reds(pixels), 0.75, 0.75) and not marked(reds(pixels), 0.25, 0.25))
      assert.is_true(marked(reds(pixels:flip(3)), 0.25, 0.25))
    end)
  end

  it("makes a series of each group", function()
    local options = {groups = {"pear", "fig", "pear"}, color = {"#ff0000", "#0000ff"},
                     xlim = {0, 1}, ylim = {0, 1}}
    local x, y = {0.2, 0.4, 0.6}, {0.5, 0.5, 0.5}
    local red = reds(framed(la.scatter, options, x, y))
    assert.same({true, false, true},
                {marked(red, 0.2, 0.5), marked(red, 0.4, 0.5), marked(red, 0.6, 0.5)})
    assert.is_truthy(svg_texts(la.scatter, options, x, y).fig)
    assert.is_truthy(svg_texts(la.scatter, {groups = la.array({77, 5, 77}, "u8")}, x, y)["77"])
  end)
end)

describe("la.hist", function()
  it("has bars as tall as the counts", function()
    local data = {0.1, 0.6, 0.6, 0.65, 0 / 0, 0.9, 0.9}
    for _, bins in ipairs({4, {0, 0.25, 0.5, 0.75, 1}}) do
      local red = in_red(la.hist, {bins = bins, ylim = {0, 4}}, data)
      for bin, count in ipairs({1, 0, 3, 2}) do
        support.near(count / 4, red[{{}, math.floor((bin - 0.4) / 4 * red:size(2))}]:mean(), 0.02)
      end
    end
  end)

  it("gives each integer a bin", function()
    local red = reds(framed(la.hist, {color = "#ff0000", ylim = {0, 200}}, la.range(0, 599) % 6))
    support.near(0.5, red[":, 40:-40"]:mean(1):min(), 0.02)
  end)
end)

describe("la.imshow", function()
  local plain = {colorbar = false, colormap = {"#0000ff", "#ff0000"}, aspect = "auto"}

  it("puts the first row at the top, and leaves NaN blank", function()
    local pixels = framed(la.imshow, plain, la.array({{0, 10}, {5, 0 / 0}}))
    support.near({0, 0, 1}, colour_at(pixels, 0.25, 0.75), 0.01)
    support.near({1, 0, 0}, colour_at(pixels, 0.75, 0.75), 0.01)
    support.near({0.5, 0, 0.5}, colour_at(pixels, 0.25, 0.25), 0.01)
    support.near({1, 1, 1}, colour_at(pixels, 0.75, 0.25), 0.01)
  end)

  it("shows channels as they are", function()
    local image = la.array({{{255, 0, 51}, {0, 255, 102}}}, "u8")
    for _, given in ipairs({image, image / 255}) do
      local pixels = framed(la.imshow, {aspect = "auto"}, given)
      support.near({1, 0, 0.2}, colour_at(pixels, 0.25, 0.5), 0.01)
      support.near({0, 1, 0.4}, colour_at(pixels, 0.75, 0.5), 0.01)
    end
  end)

  support.needing("speed")("keeps one hot element and one NaN of ten million", function()
    local image = la.randu(3000, 3334)
    image:set(751, 2500, 100)
    image:set(1500, 833, 0 / 0)
    local pixels = framed(la.imshow, plain, image)
    assert.is_true(marked(reds(pixels), 0.75, 0.75) and reds(pixels):count() <= 4)
    assert.is_true(marked(pixels[":, :, 2"]:gt(0.5), 0.25, 0.5))
  end)
end)

describe("a user's text", function()
  local function awkward()
    local touch = "touch plot-ran"
    return {"`" .. touch .. "`", '"; system("' .. touch .. '"); "', "'; system '" .. touch .. "' #",
            "|" .. touch, "<" .. touch, "@GPVAL_TERM $1 $layer1 %s %d", "a_b^c {/Symbol d} ~e &{f}",
            "\\n \\101 \\U+221E \\", "<b>&amp; &#x41; &#x ]]> <!--", "END", "é 日本 😀", '"1"2'}
  end

  it("is drawn as it is", function()
    for _, text in ipairs(awkward()) do
      for _, name in ipairs({"a.png", "a.svg"}) do
        local options = {title = text, xlabel = text, ylabel = text, clabel = text, legend = text,
                         values = la.array({1, 2}), size = {1000, 1000}}
        if name == "a.svg" then
          assert.equal(5, svg_texts(la.scatter, options, {1, 2})[text], text)
        else
          assert.equal(1000, #la.load(saved(name, la.scatter, options, {1, 2})))
        end
      end
    end
    assert.is_nil(os.remove("plot-ran"))
  end)

  it("is not markup in a PNG", function()
    local function title_width(title)
      local top = la.load(saved("a.png", la.plot, {title = title}, {1, 2}))["1:34, :, 1"]
      local inked = top:lt(0.5):any(1):find()
      return inked[-1] - inked[1]
    end
    assert.is_true(title_width("{{{{x}}}}") > 6 * title_width("x"))
    assert.is_true(title_width("<b>x</b>") > 6 * title_width("x"))
  end)

  it("breaks at newlines, and has a mark for each byte that is not text", function()
    local texts = svg_texts(la.plot, {title = "one\n!touch ran\nEND", legend = "two\nlines",
                                      xlabel = "a\255\0\27b\xed\xa0\x80"}, {1, 2})
    assert.is_truthy(texts.one and texts["!touch ran"] and texts.END and texts["two lines"])
    assert.is_truthy(texts["a\u{fffd}\u{fffd}\u{fffd}b\u{fffd}\u{fffd}\u{fffd}"])
  end)

  it("is wrapped to fit", function()
    local texts = svg_texts(la.plot, {title = ("word "):rep(40)}, {1})
    assert.equal(2, texts[("word "):rep(14):sub(1, -2)])
  end)

  it("names a file and nothing else", function()
    local names = {"|touch ran.png", "<touch ran.png", "`touch ran`'\"\n@a\255.PNG", "-.png"}
    for _, name in ipairs(names) do
      local script = ("la.plot({1, 2}, {file = %q})"):format(name)
      local command = "program=$(realpath %s); cd %s; LUNARRAY_DEVICE=cpu $program -e %s"
      assert.same({"", 0},
                  {support.shell(command:format(support.program, scratch.path(""), quote(script)))})
      assert.equal("\x89PNG", scratch.read(scratch.path(name)):sub(1, 4))
      os.remove(scratch.path(name))
      assert.equal("", (support.shell("ls -A " .. scratch.path(""))))
    end
  end)
end)

describe("a save", function()
  -- Gives the error of a save over an old file, with a shell script for gnuplot.
  local function with_gnuplot(body)
    local path = scratch.write("old.png", "old")
    if body then
      support.shell("chmod +x " .. scratch.write("gnuplot", "#!/bin/sh\n" .. body))
    end
    local script = ([[print(select(2, pcall(la.imshow, la.eye(9), {file = %q, timeout = %d})))
      local own = io.open("/proc/self/stat"):read("n")
      io.write(io.open(("/proc/%%d/task/%%d/children"):format(own, own)):read("a"))]])
      :format(path, body and body:find("sleep") and 1 or 60)
    local output, status = support.shell(("PATH=%s %s -e %s"):format(
      scratch.path(""), quote(support.program), quote(script)))
    assert.equal(0, status, output)
    assert.equal("old", scratch.read(path))
    return output
  end

  it("says how to get gnuplot", function()
    assert.matches("^imshow: gnuplot is needed.*apt install gnuplot%-nox[^\n]*\n$", with_gnuplot())
  end)

  it("reports a gnuplot that fails, dies, stops short or hangs, and leaves no child", function()
    assert.equal("imshow: gnuplot failed with status 3: no cairo\n",
                 with_gnuplot("echo no cairo >&2; exit 3"))
    assert.equal("imshow: gnuplot died: Killed\n", with_gnuplot("printf half; kill -9 $$"))
    assert.equal("imshow: gnuplot gave no whole picture\n", with_gnuplot("printf half"))
    assert.matches("^imshow: gnuplot took too long[^\n]*\n$", with_gnuplot("exec /bin/sleep 100"))
  end)

  it("ignores the user's settings for gnuplot", function()
    scratch.write(".gnuplot", "exit status 9")
    local script = ("la.plot({1}, {file = %q})"):format(scratch.path("a.svg"))
    assert.same({"", 0}, {support.shell(("HOME=%s %s -e %s"):format(
      scratch.path(""), support.program, quote(script)))})
  end)

  it("names a file that cannot be written", function()
    fails(function() saved("no/a.png", la.plot, {}, {1}) end, "plot: ", "no/a.png", "No such file")
    fails(function() saved("a.gif", la.plot, {}, {1}) end, ".png or .svg")
    fails(function() saved("a\0.png", la.plot, {}, {1}) end, ".png or .svg")
  end)

  it("has the size that is asked for, and keeps no arrays", function()
    collectgarbage()
    local used = la.memory().used
    local path = saved("a.png", la.imshow, {size = {333, 222}}, {{1, 2}, {3, 4}})
    assert.equal(used, la.memory().used)
    assert.same({333, 222}, {(">I4I4"):unpack(scratch.read(path), 17), (#la.load(path))})
  end)
end)

describe("a mistake", function()
  it("is reported at the calling line", function()
    local line = debug.getinfo(1, "l").currentline + 1
    local message = fails(function() la.plot({1, 2}, {1, 2, 3}) end)
    assert.matches(("plot_spec.lua:%d: plot: x has 2 points, but y has 3$"):format(line), message)
  end)

  it("is named", function()
    fails(function() la.plot() end, "y must be an array or a list, not nil")
    fails(function() la.plot({1}, {titel = "a"}) end, "unknown option 'titel'", "'title'")
    fails(function() la.plot({1}, {xlim = {1, 1}}) end, "'xlim' must be two different")
    fails(function() la.plot({1}, {legend = {"a", "b"}}) end, "2 entries, for 1 series")
    fails(function() la.plot({1}, {title = ("a"):rep(1001)}) end, "at most 1000 bytes")
    fails(function() la.plot({-1, 0}, {ylog = true}) end, "ylog needs positive values")
    fails(function() la.plot(la.ones(2, "c32")) end, "complex", ":abs()")
    fails(function() la.plot(la.ones(2, 1001)) end, "more than 1000 series")
    fails(function() la.plot(la.ones(2, 2, 2)) end, "2x2x2")
    fails(function() la.hist(la.eye(2):to_sparse()) end, "to_dense")
    fails(function() la.scatter({1, 2}, {values = {1, 2, 3}}) end, "2 points", "'values' has 3")
    fails(function() la.imshow(la.ones(2, 2, 5)) end, "2x2x5")
    fails(function() la.imshow(la.eye(2), {colormap = "jet"}) end, "viridis")
  end)
end)
