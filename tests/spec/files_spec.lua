local la = require "lunarray"
local support = require "support"
local fails, holds, shell = support.fails, support.holds, support.shell

local folder
before_each(function() folder = shell("mktemp -d"):gsub("\n", "") end)
after_each(function() shell("rm -r " .. folder) end)

local function write(name, bytes)
  local file <close> = assert(io.open(folder .. "/" .. name, "wb"))
  file:write(bytes)
  return folder .. "/" .. name
end

local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

local function refused(name, bytes, ...)
  fails(function() la.load(write(name, bytes)) end, name, ...)
end

describe(".npy", function()
  local function npy(descr, shape, data, fortran, version)
    local header = ("{'descr': %s, 'fortran_order': %s, 'shape': %s}\n")
      :format(descr, fortran and "True" or "False", shape)
    local layout = version and "<BBs4" or "<BBs2"
    return "\x93NUMPY" .. layout:pack(version or 1, 0, header) .. data
  end

  it("round-trips every dtype, order, rank and view", function()
    la.seed(1)
    for _, dtype in ipairs(support.dtypes) do
      local cube = la.randu(2, 3, 4, dtype)
      for _, a in ipairs({cube, cube:copy("c"), cube.T:flip(3), cube[":, 2, 1:4:2"],
                          cube[":, 1, 1"], la.ones({}, dtype), la.zeros(0, 3, dtype)}) do
        la.save(folder .. "/a.npy", a)
        local loaded = la.load(folder .. "/a.npy")
        assert.same({dtype, a.shape, a:to_ctype()},
          {loaded:dtype(), loaded.shape, loaded:to_ctype()})
      end
    end
  end)

  it("writes NumPy's header", function()
    la.save(folder .. "/a.npy", la.array({{1, 2}, {3, 4}}, "s16"))
    local header = "{'descr': '<i2', 'fortran_order': True, 'shape': (2, 2), }"
    assert.equal("\x93NUMPY\1\0\118\0" .. header .. (" "):rep(117 - #header)
      .. "\n\1\0\3\0\2\0\4\0", read(folder .. "/a.npy"))
  end)

  it("reads each version, order and byte order", function()
    local data = string.pack(">i4i4i4i4", 1, 2, 3, -4)
    for _, version in ipairs({false, 2, 3}) do
      local rows = la.load(write("a.npy", npy("'>i4'", "(2, 2)", data, false, version)))
      holds({{1, 2}, {3, -4}}, rows, "s32")
      assert.equal("c", rows:order())
      holds({{1, 3}, {2, -4}},
        la.load(write("a.npy", npy("'>i4'", "(2L, 2L)", data, true, version))))
    end
    holds({{re = 3, im = 4}},
      la.load(write("a.npy", npy("'>c8'", "(1,)", string.pack(">ff", 3, 4)))))
    assert.equal(2, la.load(write("a.npy", npy("'|b1'", "(3,)", "\0\1\255"))):sum())
  end)

  it("names what it cannot read", function()
    refused("a.npy", npy("'|O'", "(1,)", "pickle"), "object array")
    refused("a.npy", npy("'<U1'", "(1,)", "a\0\0\0"), "strings")
    refused("a.npy", npy("[('x', '<i4')]", "(1,)", "1234"), "structured")
    refused("a.npy", npy("'|u1'", "(1,)", "1", false, 4), "version 4.0")
    refused("a.npy", npy("'|u1'", "(-1,)", "1"), "damaged")
    refused("a.npy", npy("'|u1'", "(" .. ("1,"):rep(33) .. ")", "1"), "rank")
    refused("a.npy", npy("'|u1'", "(1,)", "12"), "more follows")
    refused("a.npy", "1,2,3\n4,5,6\n", "not a .npy file")
  end)

  it("finds a cut anywhere, before taking memory", function()
    local whole = npy("'<f4'", "(2,)", "12345678")
    for length = 0, #whole - 1 do
      refused("a.npy", whole:sub(1, length), "cut short")
    end
    refused("a.npy", npy("'<f8'", "(1000000, 1000000)", "1"), "cut short", "8000000000000 bytes")
  end)
end)

describe("loading CSV", function()
  local function csv(text, options)
    return la.load(write("a.csv", text), options)
  end

  it("gives a matrix, its names and every column", function()
    local matrix, info = csv("id,name,x,n\n10151188881778163,a,1.5,3\n2,b,-2e3,4\n")
    holds({{1.5, 3}, {-2000, 4}}, matrix, "f64")
    assert.same({"x", "n"}, info.names)
    assert.same({"id", "name", "x", "n"}, info.order)
    assert.same({"a", "b"}, info.columns.name)
    holds({10151188881778163, 2}, info.columns.id, "s64")
    holds({3, 4}, info.columns.n, "s64")
    info.columns.x[1] = 7
    assert.equal(7, matrix[1][1])
    fails(function() info.columns.n[1] = 7 end, ":copy()")
  end)

  for form, text in pairs({
    ["quotes"] = '"x","name","y"\n"1.5","a b","2"\n"-3","c","4"\n',
    ["a byte-order mark and CRLF"] = "\xEF\xBB\xBFx,name,y\r\n1.5,a b,2\r\n-3,c,4\r\n",
    ["CR and no last line end"] = "x,name,y\r1.5,a b,2\r-3,c,4",
    ["semicolons"] = "x;name;y\n1.5;a b;2\n-3;c;4\n",
    ["decimal commas"] = "x;name;y\n1,5;a b;2\n-3;c;4\n",
    ["a sep= line"] = "sep=;\nx;name;y\n1,5;a b;2\n-3;c;4\n",
    ["tabs"] = "x\tname\ty\n1.5\ta b\t2\n-3\tc\t4\n",
    ["blank rows"] = "\nx,name,y\n,,\n1.5,a b,2\n  \n-3,c,4\n\n\n",
    ["padding"] = 'x , name,  y\n 1.5, "a b" ,\t2\n-3 ,c , +4 \n',
    ["empty margins"] = ",x,name,y,\n,1.5,a b,2\n,-3,c,4,,\n",
  }) do
    it("reads " .. form, function()
      local matrix, info = csv(text)
      holds({{1.5, 2}, {-3, 4}}, matrix)
      assert.same({{"x", "name", "y"}, {"a b", "c"}}, {info.order, info.columns.name})
    end)
  end

  it("reads a table with no header, and one with no rows", function()
    local matrix, info = csv("1,a,2\n3,b,4\n")
    holds({{1, 2}, {3, 4}}, matrix)
    assert.same({"column1", "column3"}, info.names)
    holds({{false, true, false}}, csv("1,,3,\n"):isnan())
    assert.same({0, 2}, csv("x,y\n").shape)
    assert.same({"x", "x_2", "column3"}, select(2, csv("x,x,\n1,2,3\n")).names)
  end)

  it("reads gaps as NaN, and leaves text as it is", function()
    local matrix, info = csv("x\ty\tland\n\t1\tNA\nNA\tn/a\tDE\n-inf\t2\t\n")
    support.near({{0 / 0, 1}, {0 / 0, 0 / 0}, {-1 / 0, 2}}, matrix:as_type("f32"), 1e-9)
    assert.equal(3, matrix:isnan():count())
    assert.same({"NA", "DE", ""}, info.columns.land)
  end)

  it("keeps every digit of identifiers", function()
    local matrix, info =
      csv("zip,wide,gaps\n02134,18446744073709551615,\n10001,1,10151188881778163\n")
    holds({{2134}, {10001}}, matrix)
    assert.same({"02134", "10001"}, info.columns.zip)
    holds({-1, 1}, info.columns.wide, "u64")
    assert.same({"", "10151188881778163"}, info.columns.gaps)
  end)

  it("names the line and column of a bad cell", function()
    refused("a.csv", 'x,note,y\r\n1,"a\r\nb",2\r\n\r\n3,c,4O\r\n5,d,6\r\n',
      'line 5, column 3 (y): "4O"')
    refused("a.csv", 'x,y\n1,"1,234,567"\n2,$5\n', "line 2, column 2", "not a plain number")
    refused("a.csv", "x\n0.5\n10151188881778163\n", "line 3", "rounded")
    refused("a.csv", "x\n1e999\n", "line 2", "range")
    refused("a.csv", "x;y\n1.5;2,5\n", "line 2, column 2", "comma")
    refused("a.csv", 'x,y\n1,5" nail\n', "line 2, column 2", "quote")
    assert.same({"1", "4O"}, select(2, csv("y\n1\n4O\n", {text = {"y"}})).columns.y)
  end)

  it("names the option that settles an ambiguous file", function()
    for _, case in ipairs({
      {"x;y\n1,234;2\n", "decimal", {decimal = ","}, {{1.234, 2}}},
      {"x;y\n1.234;2\n", "decimal", {decimal = "."}, {{1.234, 2}}},
      {"Report\n\nx,y\n1,2\n", "skip = 2", {skip = 2}, {{1, 2}}},
      {"Report,May\nx,y\n1,2\n3,4\n", "skip = 1", {skip = 1}, {{1, 2}, {3, 4}}},
      {"Report,\n1,2\n", "skip = 1", {skip = 1}, {{1, 2}}},
      {"a,b,\nc,d,2\n", "header", {header = true}, {{2}}},
      {"x,7\n1,2\n", "header = true", {header = true}, {{1, 2}}},
      {"land,2019,2020\na,1,2\n", "header = true", {header = true}, {{1, 2}}},
      {"1,a;b\n2,c;d\n", "delimiter", {delimiter = ","}, {{1}, {2}}},
      {"x\n1\n\n2\n", "skip_blank", {skip_blank = true}, {{1}, {2}}},
    }) do
      refused("a.csv", case[1], case[2])
      holds(case[4], (csv(case[1], case[3])))
    end
    holds({{false}, {true}, {false}}, csv("x\n1\n\n2\n", {skip_blank = false}):isnan())
  end)

  it("says when a file is cut, or is not such a table", function()
    refused("a.csv", "x,y,z\n1,2,3\n4,5", "line 3", "cut short")
    refused("a.csv", 'x,y\n1,"tex', "line 2", "cut short")
    refused("a.csv", "", "empty")
    refused("a.csv", "x,y\n1,2\n3\n4,5\n", "line 3 has 1 cell, but line 1 has 2")
    refused("a.csv", "1 2 3\n4 5 6\n", "spaces")
    refused("a.csv", "\xFF\xFEx\0\n\0001\0", "UTF-16")
  end)
end)

describe("saving CSV", function()
  local function saved(...)
    la.save(folder .. "/a.csv", ...)
    return read(folder .. "/a.csv")
  end

  it("writes matrices, and columns by name", function()
    assert.equal("1.0,2.5\n3.0,\n", saved(la.array({{1, 2.5}, {3, 0 / 0}})))
    assert.equal("x,y\n1,0\n", saved(la.array({{true, false}}), {names = {"x", "y"}}))
    assert.equal("c,a,b\n1,x,2\n",
      saved({a = {"x"}, b = la.range(2, 2), c = la.range(1, 1)}, {order = {"c"}}))
    la.save(folder .. "/a.tsv", la.range(1, 2).T)
    assert.equal("1\t2\n", read(folder .. "/a.tsv"))
  end)

  it("round-trips numbers exactly", function()
    la.seed(1)
    local bits = la.array(la.randu(3000, "u64"):to_ctype(), {1000, 3}, "f64")
    local edges = la.array({{-0.0, 5e-324, 1 / 0}, {2 ^ 63, 1e15, 1.234},
      {0.1, 2 ^ 53 + 2, -1 / 0}}, "f64")
    for _, a in ipairs({la.where(bits:isnan(), 0, bits), edges, la.randn(50, 2),
      edges["2, 3:3"].T}) do
      for _, dialect in ipairs({{}, {delimiter = ";"}, {delimiter = ";", decimal = ","}}) do
        saved(a, dialect)
        assert.equal(a:as_type("f64"):to_ctype(),
          la.load(folder .. "/a.csv", {delimiter = dialect.delimiter}):to_ctype())
      end
    end
    local gaps = la.array({{0 / 0, 0 / 0}, {0 / 0, 1}, {0 / 0, 0 / 0}})
    saved(gaps)
    assert.is_true(gaps:isnan() == la.load(folder .. "/a.csv"):isnan())
  end)

  it("loses nothing over the file just loaded", function()
    for _, text in ipairs({
      'id,zip,name,x,n,gaps\n10151188881778163,02134,"a, ""b""\nc",1.0,3,\n'
        .. '-2,10001," é ",0.1,4,7\n',
      "\xEF\xBB\xBFx;name\n1,5;NA\n2,25;b\n", "1,a\n2,b\n",
      "id\n-3\n18446744073709551615\n", "zip,n\n007,1\nNA,2\n,3\n",
      'name\na\n""\nb\n', "x,y\n",
    }) do
      assert.equal(text, saved(la.load(write("a.csv", text))))
    end
  end)

  it("takes changed values from the matrix", function()
    local matrix, info = la.load(write("a.csv", "n,name,zip\n1,a,007\n2,b,008\n"))
    matrix[2] = 9
    info.columns.added = la.array({0.5, 1})
    assert.equal("n,name,zip,added\n1,a,007,0.5\n9,b,9,1.0\n", saved(matrix, info))
  end)

  it("keeps text as text, here and in a spreadsheet", function()
    local columns = {["=h"] = {"=1+1", "+a", "-b", "@c", "'=d", "it's"},
                     code = {"1", "2", "1e5", "NA", "x", ""}}
    assert.equal("'=h,code\n'=1+1,'1\n'+a,'2\n'-b,'1e5\n'@c,'NA\n''=d,x\nit's,\n", saved(columns))
    assert.same(columns, select(2, la.load(folder .. "/a.csv")).columns)
  end)

  it("refuses what a table cannot hold", function()
    fails(function() saved(la.ones(2, "c32")) end, "c32", ".npy")
    fails(function() saved(la.ones(2, 2, 2)) end, "2x2x2", ".npy")
    fails(function() saved(la.ones(2, 2), {names = {"x"}}) end, "2 columns", "1 names")
    fails(function() saved(la.ones(2, 2), {names = {"x", "x"}}) end, "twice")
    fails(function() saved({a = la.ones(2), b = {"x"}}) end, '"b" has 1 rows')
    fails(function() saved({a = la.ones(2, 2)}) end, "not a vector")
    fails(function() saved({a = 1}) end, 'column "a"')
    fails(function() saved({a = {"x\0y"}}) end, "zero bytes")
    fails(function() saved({{1, 2}}) end, "la.array")
    assert.equal("", (shell("ls -A " .. folder)))
  end)
end)

describe("a save", function()
  it("that fails or is killed leaves the old file whole", function()
    for _, name in ipairs({"a.npy", "a.csv"}) do
      local path = write(name, "old")
      local command = ("ulimit -c 0; ulimit -f 8; %s --device cpu -e \"la.save('%s', la.randu(1e5))\"")
        :format(support.quote(support.program), path)
      assert.matches(name .. ": File too large", (shell("trap '' XFSZ; " .. command)), 1, true)
      assert.equal(name .. "\n", (shell("ls -A " .. folder)))
      assert.not_equal(0, select(2, shell(command .. "; exit")))
      assert.equal("old", read(path))
      shell(("rm -f %s %s/.lunarray-*"):format(path, folder))
    end
  end)

  it("keeps permissions, and follows links", function()
    local path = write("a.npy", "old")
    shell(("cd %s; chmod 640 a.npy; ln -s a.npy link.npy; ln -s new.npy dangling.npy")
      :format(folder))
    la.save(folder .. "/link.npy", la.range(1, 2))
    la.save(folder .. "/dangling.npy", la.load(path) + 1)
    holds({2, 3}, la.load(folder .. "/new.npy"))
    assert.equal("640 regular file\n777 symbolic link\n777 symbolic link\n",
      (shell(("cd %s; LC_ALL=C stat -c '%%a %%F' a.npy link.npy dangling.npy"):format(folder))))
  end)
end)

describe("a bad call", function()
  it("names its cause", function()
    shell(("mkdir %s/d.csv; mkfifo %s/pipe.csv"):format(folder, folder))
    for name, cause in pairs({["d.csv"] = "regular", ["pipe.csv"] = "regular",
      ["a.xyz"] = ".npy .csv",
                              ["none/a.npy"] = "No such file"}) do
      fails(function() la.load(folder .. "/" .. name) end, "load: ", name, cause)
      fails(function() la.save(folder .. "/" .. name, la.ones(1)) end, "save: ", name, cause)
    end
    local path = write("a.csv", "x\n1\n")
    fails(function() la.load(path, {seperator = ","}) end, "seperator")
    fails(function() la.load(path, {delimiter = '"'}) end, "delimiter")
    fails(function() la.load(path, {text = {"y"}}) end, 'no column "y"')
    fails(function() la.save(folder .. "/a.npy", {x = la.ones(1)}) end, "one array")
  end)
end)

describe("files from other software", function()
  local data = "../shared/data/"
  local with_data = select(2, shell("test -d " .. data)) == 0 and it or pending

  with_data("in " .. data .. " load with their known values", function()
    holds({{0, 1, 2}, {3, 4, 5}}, la.load(data .. "npy/data_float32_2x3_corder.npy"), "f32")
    holds({{0, 2, 4}, {1, 3, 5}}, la.load(data .. "npy/data_float32_2x3_forder.npy"), "f32")
    assert.equal(42, la.load(data .. "npy/data_int64_scalar_corder.npy"):item())
    support.near({{5.843333, 3.057333, 3.758, 1.199333}}, la.load(data .. "csv/iris.csv"):mean(1),
      1e-6)
    local penguins, info = la.load(data .. "csv/penguins.csv")
    assert.same({{344, 4}, 8, "Gentoo"},
      {penguins.shape, penguins:isnan():count(), info.columns.species[344]})
  end)
end)
