local la = require "lunarray"
local support = require "support"
local scratch = require "scratch"
local fails, holds, shell = support.fails, support.holds, support.shell
local path, read, write, refused = scratch.path, scratch.read, scratch.write, scratch.refused

scratch.for_each_test()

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
    ["titles"] = "Report, May\n\nBy weight,,\nx,name,y\n1.5,a b,2\n-3,c,4\n",
    ["comments"] = '# 5" long, or so\n#made today\nx,name,y\n1.5,a b,2\n# a, b, c\n-3,c,4\n#end',
    ["spaces"] = '  x    name\ty\n 1.5  "a b"   2 \n# note\n-3  c  4\n',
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

  it("keeps the plus of a telephone number, and takes a short one for a sign", function()
    local text = "phone,change\n+15551234567,+3\n+442071234567,-2\n"
    local matrix, info = csv(text)
    assert.same({"+15551234567", "+442071234567"}, info.columns.phone)
    holds({3, -2}, info.columns.change, "s64")
    la.save(path("a.csv"), matrix, info)
    assert.equal(text:gsub("%+3", "3"), read(path("a.csv")))
  end)

  it("names the line and column of a bad cell", function()
    refused("a.csv", 'x,note,y\r\n1,"a\r\nb",2\r\n\r\n3,c,4O\r\n5,d,6\r\n',
      'line 5, column 3 (y): "4O"')
    refused("a.csv", 'x,y\n1,"1,234,567"\n2,$5\n', "line 2, column 2", "not a plain number")
    refused("a.csv", "x\n0.5\n10151188881778163\n", "line 3", "rounded")
    refused("a.csv", "x\n1e999\n", "line 2", "range")
    refused("a.csv", "x;y\n1.5;2,5\n", "line 2, column 2", "comma")
    refused("a.csv", 'x,y\n1,"5" nail"\n', "line 2, column 2", "quote")
    assert.same({"1", "4O"}, select(2, csv("y\n1\n4O\n", {text = {"y"}})).columns.y)
  end)

  it("names the option that settles an ambiguous file", function()
    for _, case in ipairs({
      {"x;y\n1,234;2\n", "decimal", {decimal = ","}, {{1.234, 2}}},
      {"x;y\n1.234;2\n", "decimal", {decimal = "."}, {{1.234, 2}}},
      {"Report\n\n1;2\n3;4\n", "skip = 2", {skip = 2}, {{1, 2}, {3, 4}}},
      {"x\n1,5\n2\n", "decimal", {decimal = ","}, {{1.5}, {2}}},
      {"1 234\n5 678\n", "thousands", {delimiter = " "}, {{1, 234}, {5, 678}}},
      {"k,x\na,1\n# b,2\n", "comment", {comment = false}, {{1}, {2}}},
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

  it("splits at spaces only where they separate cells", function()
    holds({{1, 2, 3}, {4, 5, 6}}, (csv("1 2 3\n4 5 6\n")))
    holds({{1.5, 2.5}, {3, 4.25}}, (csv("1,5 2,5\n3 4,25\n")))
    assert.same({"5 Jan 2024"}, select(2, csv("day\n5 Jan 2024\n")).columns.day)
    assert.same({"#ff0000", "#00ff00"}, select(2, csv("c\n#ff0000\n#00ff00\n")).columns.c)
    holds({{1, 2}}, (csv("% note\n1,2\n", {comment = "%"})))
  end)

  it("rounds as strtod does", function()
    math.randomseed(1)
    local texts = {"9007199254740993.0", "2.2250738585072011e-308", "4.9e-324", "-0.0",
      "1.7976931348623157e308", "0.000000000000000000000000012345678901234567890123"}
    for i = #texts + 1, 20000 do
      local digits = tostring(math.random(0) >> 1) .. math.random(999)
      texts[i] = ("%s.%se%d"):format(math.random(9), digits:sub(1, math.random(22)),
        math.random(2) == 1 and math.random(-25, 25) or math.random(-320, 307))
    end
    support.each(#texts, csv(table.concat(texts, "\n")), function(i) return tonumber(texts[i]) end)
  end)

  it("reads a file of many pieces, whose quotes hold what look like rows", function()
    local lines, count = {"n,note,x"}, 60000
    local function note(i) return i % 7 == 0 and ("1,a,2\r\n"):rep(i % 50) or "n" .. i end
    for i = 1, count do
      lines[i + 1] = ('%d,"%s",%d.5'):format(i, note(i), i)
    end
    local text = table.concat(lines, "\r\n") .. "\r\n"
    local matrix, info = csv(text)
    assert.is_true(matrix == la.range(1, count) + la.array({{0, 0.5}}, "f64"))
    for i = 1, count do
      assert(info.columns.note[i] == note(i), i)
    end
    local line = "line " .. select(2, text:gsub("\n", "")) + 1
    refused("a.csv", text .. "1,a,oops\n", line .. ", column 3")
    refused("a.csv", text .. "1,a\n", line .. " has 2 cells")
  end)

  it("reads many pieces of plain numbers alike, with or without a late surprise", function()
    local expected = la.range(1, 200000) + la.array({{0, 0.25}}, "f64")
    la.save(path("a.csv"), {n = la.range(1, 200000), x = expected[":, 2"]})
    local text = read(path("a.csv"))
    for _, form in ipairs({text, text:sub(#"n,x\n" + 1, -2), text .. "\n,\n# end\n"}) do
      local matrix, info = csv(form)
      assert.is_true(matrix == expected and info.columns[info.names[1]] == la.range(1, 200000))
    end
    refused("a.csv", text .. "1,x\n", "line 200002, column 2")
  end)

  it("leaves dates as text, which parse_dates reads", function()
    local _, info = csv("iso;local;x\n1970-01-02;02.01.1970;1\n2024-02-29T01:00:01.5+01:00;;2\n")
    holds({86400, 1709164801.5}, la.parse_dates(info.columns.iso), "f64")
    support.near({86400, 0 / 0}, la.parse_dates(info.columns["local"], "%d.%m.%Y"), 0)
    fails(function() la.parse_dates({"01/02/2024"}) end, "entry 1", "%d/%m/%Y")
    fails(function() la.parse_dates({"2023-02-29"}) end, "2023-02-29")
  end)

  it("says when a file is cut, or is not such a table", function()
    refused("a.csv", "x,y,z\n1,2,3\n4,5", "line 3", "cut short")
    refused("a.csv", 'x,y\n1,"tex', "line 2", "cut short")
    refused("a.csv", "", "empty")
    refused("a.csv", "x,y\n1,2\n3\n4,5\n", "line 3 has 1 cell, but line 1 has 2")
    refused("a.csv", "\xFF\xFEx\0\n\0001\0", "UTF-16")
  end)
end)

describe("saving CSV", function()
  local function saved(...)
    la.save(path("a.csv"), ...)
    return read(path("a.csv"))
  end

  it("writes matrices, and columns by name", function()
    assert.equal("1.0,2.5\n3.0,\n", saved(la.array({{1, 2.5}, {3, 0 / 0}})))
    assert.equal("0.1,1e-07,1e+20\n", saved(la.array({{0.1, 1e-7, 1e20}}, "f32")))
    assert.equal("x,y\n1,0\n", saved(la.array({{true, false}}), {names = {"x", "y"}}))
    assert.equal("c,a,b\n1,x,2\n",
      saved({a = {"x"}, b = la.range(2, 2), c = la.range(1, 1)}, {order = {"c"}}))
    la.save(path("a.tsv"), la.range(1, 2).T)
    assert.equal("1\t2\n", read(path("a.tsv")))
  end)

  it("round-trips numbers exactly", function()
    la.seed(1)
    local bits = la.array(la.randu(3000, "u64"):to_ctype(), {1000, 3}, "f64")
    local singles = la.array(bits:to_ctype(), {2000, 3}, "f32")
    local edges = la.array({{-0.0, 5e-324, 1 / 0}, {2 ^ 63, 1e15, 1.234},
      {0.1, 2 ^ 53 + 2, -1 / 0}}, "f64")
    for _, a in ipairs({la.where(bits:isnan(), 0, bits), edges, la.randn(50, 2),
      edges["2, 3:3"].T, la.where(singles:isnan(), 0, singles)}) do
      for _, dialect in ipairs({{}, {delimiter = ";"}, {delimiter = " "}, {decimal = ","},
        {delimiter = ";", decimal = ","}}) do
        saved(a, dialect)
        scratch.identical(a, la.load(path("a.csv"), {dtype = a:dtype()}))
      end
    end
    local gaps = la.array({{0 / 0, 0 / 0}, {0 / 0, 1}, {0 / 0, 0 / 0}})
    saved(gaps)
    assert.is_true(gaps:isnan() == la.load(path("a.csv")):isnan())
  end)

  it("loses nothing over the file just loaded", function()
    for _, text in ipairs({
      'id,zip,name,x,n,gaps\n10151188881778163,02134,"a, ""b""\nc",1.0,3,\n'
        .. '-2,10001," é ",0.1,4,7\n',
      "\xEF\xBB\xBFx;name\n1,5;NA\n2,25;b\n", "1,a\n2,b\n",
      "id\n-3\n18446744073709551615\n", "zip,n\n007,1\nNA,2\n,3\n",
      'name\na\n""\nb\n', "x,y\n", "# made today\nx,y\n1,2\n",
      "code\n'1\n'2\n'007\n", 'x\n"1,5"\n', '"\xEF\xBB\xBFx","#y"\n1,2\n',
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
    assert.same(columns, select(2, la.load(path("a.csv"))).columns)
  end)

  it("keeps titles as comments, with no formula in them", function()
    assert.equal("# Sum,'=1+1\nx,y,z\n1,2,3\n",
      saved(la.load(write("a.csv", "Sum,=1+1\nx,y,z\n1,2,3\n"))))
  end)

  it("refuses what a table cannot hold", function()
    fails(function() saved(la.ones(2, "c32")) end, "c32", ".npy")
    fails(function() saved(la.ones(2, 2, 2)) end, "2x2x2", ".npy")
    fails(function() saved(la.ones(2, 2), {names = {"x"}}) end, "2 columns", "1 names")
    fails(function() saved(la.ones(2, 2), {names = {"x", "x"}}) end, "twice")
    fails(function() saved({a = la.ones(2), b = {"x"}}) end, '"b" has 1 rows')
    fails(function() saved({a = la.ones(2, 2)}) end, "not a vector")
    fails(function() saved({a = 1}) end, '"a" must be an array')
    fails(function() saved({a = {"x\0y"}}) end, "zero bytes")
    fails(function() saved({{1, 2}}) end, "la.array")
    assert.equal("", (shell("ls -A " .. path(""))))
  end)
end)
