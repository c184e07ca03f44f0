-- What the scripts of the limited host share.
-- luacheck: read globals entries
local support = {}

-- A text that differs when any element, dtype or shape does.
function support.describe(value)
  if type(value) == "table" then
    local parts = {}
    for key, item in pairs(value) do
      parts[#parts + 1] = key .. "=" .. support.describe(item)
    end
    table.sort(parts)
    return table.concat(parts, ",")
  elseif type(value) == "userdata" then
    value = value:is_sparse() and value:to_dense() or value
    return value:dtype() .. table.concat(value.shape, "x") .. value:to_ctype()
  end
  return tostring(value)
end

function support.read(name)
  local file <close> = assert(io.open(name, "rb"))
  return file:read("a")
end

-- Gives the name.
function support.write(name, bytes)
  os.remove(name) -- a file system may send a file that is overwritten to the disk at once
  local file <close> = assert(io.open(name, "wb"))
  assert(file:write(bytes))
  return name
end

function support.remove_files(pattern)
  for name in pairs(entries(".")) do
    if name:find(pattern) then
      assert(os.remove(name))
    end
  end
end

function support.open_descriptors()
  local count = 0
  for _ in pairs(entries("/proc/self/fd")) do
    count = count + 1
  end
  return count
end

return support
