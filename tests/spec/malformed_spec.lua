-- Files that are whole but malformed, and saves that a format cannot hold, each with its cause.
local la = require "lunarray"
local support = require "support"
local scratch = require "scratch"
local fails, holds = support.fails, support.holds
local path, read, write, refused = scratch.path, scratch.read, scratch.write, scratch.refused

scratch.for_each_test()

describe("a .npy file", function()
  local function npy(header, data)
    return "\x93NUMPY\1\0" .. ("<s2"):pack(header .. "\n") .. data
  end
  local HEADER = "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }"

  it("is refused if its header is not NumPy's", function()
    holds({1, 2}, la.load(write("a.npy", npy(HEADER, "\1\2"))))
    for right, wrong in pairs({
      ["{"] = "[", ["'descr':"] = "'descr'", ["'|u1'"] = "u1", ["False"] = "0", ["%(2,%)"] = "2",
      ["2,"] = "two,", [", 'shape'"] = " 'shape'", ["'shape': %(2,%), "] = "",
      ["fortran_order"] = "order",
    }) do
      refused("a.npy", npy(HEADER:gsub(right, wrong), "\1\2"), "header")
    end
    refused("a.npy", npy(HEADER:gsub("|u1", "<M8[s]"), ("\0"):rep(16)), "dates")
  end)

  it("has its booleans mended, and so cannot be mapped if they need it", function()
    local file = write("a.npy", npy(HEADER:gsub("u1", "b1"), "\0\7"))
    assert.equal("\0\1", la.load(file):to_ctype())
    fails(function() la.load(file, {map = true}) end, "booleans other than 0 and 1")
  end)
end)

it("a Matrix Market file is refused with the fault named", function()
  for cause, text in pairs({
    ["three words"] = "array real\n1 1\n1\n",
    ["no kind of matrix"] = "array pattern general\n1 1\n1\n",
    ["line 3 has 2 numbers, not 3"] = "coordinate real general\n2 2 1\n1 1\n",
    ["a size"] = "array real general\n-1 1\n",
    ["must be square"] = "array real symmetric\n2 1\n1\n2\n",
    ["range of f64"] = "array real general\n1 1\n1e999\n",
  }) do
    refused("a.mtx", "%%MatrixMarket matrix " .. text, cause)
  end
end)

it("a skew-symmetric matrix of integers gets its other half negated", function()
  local text = "%%MatrixMarket matrix array integer skew-symmetric\n2 2\n9007199254740993\n"
  holds({{0, -9007199254740993}, {9007199254740993, 0}}, la.load(write("a.mtx", text)), "s64")
end)

it("a PNG file with a wrong checksum is refused", function()
  la.save(path("a.png"), la.eye(8))
  local bytes = read(path("a.png"))
  refused("a.png", bytes:sub(1, 19) .. "\9" .. bytes:sub(21), "not a valid PNG image", "CRC")
end)

describe("a table", function()
  it("is not taken for one column of text because it is named .tsv", function()
    refused("a.tsv", "x;y\n1;2.5\n", "has no tabs", '{delimiter = ";"}')
    refused("a.tsv", "1,2.5,3\n4,5,6\n", "has no tabs", '{delimiter = ","}')
    holds({{1, 2.5}}, (la.load(write("a.tsv", "x;y\n1;2.5\n"), {delimiter = ";"})))
    holds({{1.5}, {2.25}}, (la.load(write("a.tsv", "1,5\n2,25\n"))))
    local _, info = la.load(write("a.tsv", "place\nOak Road, 1\nElm Road, 2\n"))
    assert.same({"Oak Road, 1", "Elm Road, 2"}, info.columns.place)
  end)

  it("keeps a gap in its only column, and notes that lack a line end", function()
    la.save(path("a.csv"), la.array({1, 0 / 0, 3}), {names = {"x"}, notes = "a note"})
    local matrix, info = la.load(path("a.csv"))
    support.near({{1}, {0 / 0}, {3}}, matrix)
    assert.equal("# a note\n", info.notes)
  end)

  it("asks whether integers over fractions are its header", function()
    refused("a.csv", "1,2\n0.5,0.25\n1.5,0.75\n", "may be column names")
  end)
end)
