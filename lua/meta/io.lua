---@meta _
-- Printing, loading and saving.

---@class lunarray.Array
local Array = {}

---@alias lunarray.Columns table<string, lunarray.Array|string[]>

---@class lunarray.Dialect
---@field header? boolean Whether the first row has names.
---@field delimiter? ","|";"|"\t"|"|"|":"|" "
---@field decimal? "."|","

---@class lunarray.LoadOptions: lunarray.Dialect
---@field format? string An extension without its dot, in place of the path's.
---@field device? string
---@field dtype? string Converts as `as_type` does; an image is scaled to the dtype's range.
---@field limit? number The bytes that a compressed file may expand to.
---@field map? boolean Gives a read-only array over a .npy file's own pages.
---@field name? string One array of several, or an HDF5 group.
---@field slice? string|table The part of the named HDF5 data set, as between square brackets.
---@field comment? string|false The character that starts a line to pass over.
---@field skip? integer Lines before the table.
---@field skip_blank? boolean False reads a blank row as missing values.
---@field text? string[] Columns to read as strings.

---@class lunarray.SaveOptions: lunarray.Dialect
---@field format? string An extension without its dot, in place of the path's.
---@field append? boolean Keeps what an ArrayFire or HDF5 file has.
---@field compress? boolean For .npz and HDF5.
---@field quality? integer For JPEG, from 1 to 100; by default 95.
---@field bits? 8|16 For PNG.
---@field notes? string Lines to write above a table, as comments.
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

---Reads a file in the format of its extension: npy, npz, af, arr, h5, hdf5, mtx, csv, tsv, txt,
---dat, png, jpg or jpeg.
---@param path string
---@param options? lunarray.LoadOptions
---@return any contents An array, a sparse array, arrays by name, or a table's numeric columns.
---@return lunarray.TableInfo info Only for a table.
function la.load(path, options) end

---Writes a file in the format of its extension, or fails and leaves the old one whole.
---@param path string
---@param data lunarray.Array|lunarray.Columns
---@param options? lunarray.SaveOptions The `info` of a table's load will do.
function la.save(path, data, options) end

---Describes the arrays in a .npz, ArrayFire or HDF5 file, without reading them. One that cannot be
---loaded, such as strings, has only its name.
---@param path string
---@param options? {format?: string, name?: string}
---@return {name: string, dtype?: string, shape?: integer[]}[]
function la.list_arrays(path, options) end

---Writes an array in ArrayFire's format, whatever the extension.
---@param key string
---@param a lunarray.Array
---@param filename string
---@param append? boolean Keeps the file's arrays, none of which may have this key.
---@return integer position
function la.save_array(key, a, filename, append) end

---Reads one array from a file in ArrayFire's format, whatever the extension.
---@param filename string
---@param position_or_key integer|string
---@return lunarray.Array
function la.read_array(filename, position_or_key) end

---Gives the seconds since 1970 in UTC, in f64, with NaN for empty and NA entries.
---@param texts string[]
---@param format? string As for `strptime`, such as "%d/%m/%Y"; by default ISO 8601.
---@return lunarray.Array
function la.parse_dates(texts, format) end
