-- Runs the Lua examples of the README and the manual, on the CPU and in an empty folder.
--
-- A page's ```lua blocks run in order as one script; one fenced as ```lua fragment is left out.
-- Comments that start with `-->` show what the prompt would: what is printed, the value of an
-- expression on that line or the one above, or `error: ` and a message. Spacing is free, and `...`
-- stands for any text. A block with no such comment only has to run.
local support = require "support"

local prelude = [[
local function format(value)
  if type(value) ~= "table" or getmetatable(value) then return tostring(value) end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = type(item) == "string" and ("%q"):format(item) or format(item)
  end
  return "{" .. table.concat(items, ", ") .. "}"
end
local function echo(ok, ...)
  if not ok then return print("error: " .. (...):gsub("^.-:%d+: ", "")) end
  for i = 1, select("#", ...) do print(format((select(i, ...)))) end
end
]]

local function echoing(code)
  local body = load("return " .. code) and "return " .. code or load(code) and code
  return body and ("echo(pcall(function() %s end))"):format(body) or code
end

-- Gives a script whose lines are numbered as the page's, and what each block should show.
local function extract(page)
  local script, blocks, block = {}, {}, nil
  for line in io.lines(page) do
    local code, shown = line:match("^(.-)%-%->(.*)")
    script[#script + 1] = ""
    if not block and line == "```lua" then
      block = {line = #script}
      blocks[#blocks + 1] = block
      script[#script] = 'io.write("\\f");'
    elseif line == "```" then
      block = nil
    elseif block and shown then
      block[#block + 1] = shown
      if code:find("%S") then
        script[#script] = echoing(code)
      elseif script[#script - 1]:find("^[^ ]") then
        script[#script - 1] = echoing(script[#script - 1]:gsub("%s+%-%- .*", ""))
      end
    elseif block then
      script[#script] = line
    end
  end
  return prelude:gsub("\n", " ") .. table.concat(script, "\n"), blocks
end

local function run(script)
  return support.shell(([[
    program=$(realpath %s) && folder=$(mktemp -d) && cd "$folder" && trap 'rm -r "$folder"' EXIT &&
    printf %%s %s > page.lua && LUNARRAY_DEVICE=cpu "$program" page.lua </dev/null
  ]]):format(support.quote(support.program), support.quote(script)))
end

local function squeezed(text)
  return (text:gsub("%s+", " "):match("^ ?(.-) ?$"))
end

local function check(page, script, blocks)
  local output, status = run(script)
  assert.equal(0, status, output:match("[^\f]*$"))
  local printed = output:gmatch("\f([^\f]*)")
  for _, block in ipairs(blocks) do
    local shown, found = squeezed(table.concat(block, " ")), printed()
    local pattern = shown:gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", ".*")
    assert(#block == 0 or squeezed(found):find("^" .. pattern .. "$"),
      ("%s:%d shows\n%s\nbut prints\n%s"):format(page, block.line, shown, found))
  end
end

local checked = 0
for page in support.shell("find README.md docs -name '*.md' | sort"):gmatch("[^\n]+") do
  local script, blocks = extract(page)
  if #blocks > 0 then
    checked = checked + 1
    it("the examples of " .. page .. " print what it shows", function()
      check(page, script, blocks)
    end)
  end
end

it("the manual has examples", function()
  assert.is_true(checked >= 5)
end)
