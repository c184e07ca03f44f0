---@meta _
-- Printing, loading and saving.

---@class lunarray.Array
local Array = {}

---@alias lunarray.Columns table<string, lunarray.Array|string[]>

---@class lunarray.Dialect
---@field header? boolean Whether the first row has names.
---@field delimiter? ","|";"|"\t"|"|"|":"
---@field decimal? "."|","

---@class lunarray.LoadOptions: lunarray.Dialect
---@field device? string
---@field skip? integer Lines before the table.
---@field skip_blank? boolean False reads a blank row as missing values.
---@field text? string[] Columns to read as strings.

---@class lunarray.SaveOptions: lunarray.Dialect
---@field names? string[] The names of the matrix's columns.
---@field columns? lunarray.Columns
---@field order? string[] The names as the file orders them.
---@field bom? boolean Whether the file begins with a byte-order mark.

---@class lunarray.TableInfo: lunarray.SaveOptions
---@field names string[]
---@field columns lunarray.Columns
---@field order string[]

---Prints every element, in ArrayFire's layout.
---@param a lunarray.Array
---@param precision? integer Decimals, by default 4.
function la.display(a, precision) end
Array.display = la.display

---Reads a .npy, .csv or .tsv file.
---@param path string
---@param options? lunarray.LoadOptions
---@return lunarray.Array array Of a table, its numeric columns in f64.
---@return lunarray.TableInfo info Only for a table.
function la.load(path, options) end

---Writes a .npy, .csv or .tsv file, or fails and leaves the old one whole.
---@param path string
---@param data lunarray.Array|lunarray.Columns
---@param options? lunarray.SaveOptions For a table; the `info` of a load will do.
function la.save(path, data, options) end
