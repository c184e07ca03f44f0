-- Drives a program on a pseudo-terminal, as a person would.
local assert = require "luassert"
local pty = require "test_terminal"
local support = require "support"

local PATIENCE = 60 -- seconds without output, after which a test has failed

-- Readline turns bracketed paste on just before each prompt, and off once it has a line.
local PROMPT = "\27%[%?2004h[^\n]-> "

local Terminal = {}
Terminal.__index = Terminal

-- The text without escape sequences or carriage returns.
function Terminal.plain(text)
  return (text:gsub("\27%[[%d;?]*%a", ""):gsub("\r", ""))
end

-- Options: columns, rows, environment (assignments for the shell) and command.
function Terminal.start(options)
  options = options or {}
  local command = table.concat({
    "exec env TERM=xterm INPUTRC=/dev/null NO_COLOR= LUNARRAY_HISTORY= LUNARRAY_DEVICE=cpu",
    options.environment or "", options.command or support.quote(support.program)}, " ")
  local descriptor, process = assert(pty.start(command, options.columns or 80, options.rows or 24))
  return setmetatable({descriptor = descriptor, process = process, unread = ""}, Terminal)
end

-- The same, once the REPL has prompted.
function Terminal.repl(options)
  local terminal = Terminal.start(options)
  terminal.greeting = terminal:expect(PROMPT)
  return terminal
end

function Terminal:send(keys)
  assert(pty.send(self.descriptor, keys))
end

-- Gives the output up to the end of a pattern, or with none all that is left.
function Terminal:expect(pattern)
  while not (pattern and self.unread:find(pattern)) do
    local more = pty.receive(self.descriptor, PATIENCE)
    if not more and not pattern then
      break
    end
    assert(more and more ~= "", ("no %q in %q"):format(pattern, self.unread))
    self.unread = self.unread .. more
  end
  local last = pattern and select(2, self.unread:find(pattern)) or #self.unread
  local output = self.unread:sub(1, last)
  self.unread = self.unread:sub(last + 1)
  return output
end

-- Waits for a prompt. Gives what was printed since the line was entered, as plain text and as sent.
function Terminal:answer()
  local output = self:expect(PROMPT):gsub("^.*\27%[%?2004l", ""):gsub(PROMPT, "")
  return Terminal.plain(output):gsub("\n$", ""), output
end

function Terminal:enter(keys)
  self:send(keys .. "\r")
  return self:answer()
end

function Terminal:says(keys)
  return (self:enter(keys))
end

function Terminal:paste(text)
  return self:says("\27[200~" .. text:gsub("\n", "\r") .. "\27[201~")
end

-- Gives the rest of the output, and the exit status.
function Terminal:wait()
  local output, process = self:expect(), self.process
  self.process = nil
  return output, pty.finish(self.descriptor, process)
end

function Terminal:__close()
  if self.process then
    pty.finish(self.descriptor, self.process, true)
  end
end

return Terminal
