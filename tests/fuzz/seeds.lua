-- Writes small valid files for the fuzzers to start from, into the folders under arg[1].
local la = require "lunarray"

local function path(format, name)
  return ("%s/%s/seed-%s.%s"):format(arg[1], format, name, format)
end

local function write(format, name, text)
  local file <close> = assert(io.open(path(format, name), "wb"))
  file:write(text)
end

la.seed(1)
for _, dtype in ipairs({"b8", "s16", "u64", "f32", "c64"}) do
  local a = la.randu(2, 3, dtype)
  la.save(path("npy", dtype), a)
  la.save(path("af", dtype), {a = a, b = a[1]})
  la.save(path("mtx", dtype), a)
  la.save(path("mtx", "sparse-" .. dtype), a:to_sparse())
end
write("mtx", "skew", "%%MatrixMarket matrix coordinate integer skew-symmetric\n3 3 1\n2 1 5\n")
write("mtx", "hermitian", "%%MatrixMarket matrix array complex hermitian\n2 2\n1 0\n2.5 1e3\n3 0\n")
write("csv", "plain", "name,x,n\na,0.12345678901234567,3\nb,-2e-300,\nc,NA,10151188881778\n")
write("csv", "excel",
  '\xEF\xBB\xBFsep=;\r\nTitle\r\nx;"n ""a""";z\r\n1,5;"a\nb";007\r\n;\'=1;1\r\n')
write("csv", "spaces", "# x y\n1.5 2e3\n 3\t-inf\n")
write("csv", "date", "2024-01-02T03:04:05.25+01:00")
