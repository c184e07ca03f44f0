-- Files. Those that are read were written by NumPy's side.
local la = require "lunarray"

---@param pattern string
---@param options? lunarray.LoadOptions
local function loader(pattern, options)
  return function(n) return (la.load(pattern:format(n), options)) end
end

---@param name string
local function saver(name)
  return function(x)
    os.remove(name)
    la.save(name, x)
    return 0
  end
end

---@type table<string, fun(...: any): ...>
return {
  load_npy = function() return (la.load("in1.npy")) end,
  save_npy = saver("saved.npy"),
  loadtxt = loader("long%d.csv"),
  pandas_long = loader("long%d.csv"),
  pandas_short = loader("short%d.csv"),
  save_csv = saver("saved.csv"),
  load_npz = loader("%d.npz", {name = "x"}),
  load_hdf5 = loader("%d.h5", {name = "x"}),
  load_mtx = loader("%d.mtx"),
  load_png = loader("%d.png", {dtype = "u8"}),
  load_jpeg = loader("%d.jpg", {dtype = "u8"}),
}
