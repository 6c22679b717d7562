-- Results go to standard output, and all else to standard error.
local core = require "cudacompat.base.core"
local lazy = require "cudacompat.base.lazy"

local json = lazy "cudacompat.base.json"

local output = {}

---Exit statuses, by verdict and by failure code. Any other failure is 1.
output.statuses = { ok = 0, limited = 0, broken = 1, ["bad-input"] = 2, ["policy-failed"] = 2, unknown = 3 }

---Why a result could not be written, as on a full disk.
---@type string?
output.failed = nil

local results, descriptor = io.stdout, 1

---For a command whose standard output is another program's.
function output.use_standard_error()
  results, descriptor = io.stderr, 2
end

---@return boolean
function output.is_terminal()
  return core.is_terminal(descriptor)
end

---File names and snapshots can hold anything, and a terminal would obey it.
---@param text string
---@return string
function output.printable(text)
  return (text:gsub("[^\n\t -~\128-\255]", "?"):gsub("\194[\128-\159]", "?"))
end

---@param count integer
---@param noun string
---@return string
function output.counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@param text string written as it is
function output.line(text)
  local written, problem = results:write(text, "\n")
  output.failed = output.failed or not written and problem or nil
end

---@param text string
function output.note(text)
  io.stderr:write("cudacompat: ", output.printable(core.strip_secrets(text)), "\n")
end

---@param value any
---@param key? string that it would stand under, which tells an empty map from an empty list
function output.json(value, key)
  output.line(json.encode(value, key))
end

---@param message string?
---@param code string?
---@param as_json? boolean also write it as the result
---@return integer status
function output.failure(message, code, as_json)
  output.note(message or "failed")
  if as_json then
    output.json { error = message and core.strip_secrets(message), code = code }
  end
  return output.statuses[code] or 1
end

---@param status integer unless the result cannot be written
function output.exit(status)
  local flushed, problem = io.stdout:flush()
  local is_written = flushed and not output.failed
  os.exit(
    is_written and status
      or output.failure("cannot write the result: " .. (problem or output.failed), "bad-input")
  )
end

---argparse would write the help by itself, and never see a full disk.
---@param command any
function output.add_help(command)
  command:add_help {
    action = function()
      output.line(command:get_help())
      output.exit(0)
    end,
  }
end

---@param rows string[][] the first is the heading
function output.table(rows)
  local widths = {}
  for _, row in ipairs(rows) do
    for column, cell in ipairs(row) do
      widths[column] = math.max(widths[column] or 0, #cell)
    end
  end
  for _, row in ipairs(rows) do
    local cells = {}
    for column, cell in ipairs(row) do
      cells[column] = column < #row and cell .. (" "):rep(widths[column] - #cell) or cell
    end
    output.line(output.printable(table.concat(cells, "  ")))
  end
end

---@param what string that is counted
---@return fun(done: integer, total: integer)?
function output.progress_line(what)
  local shown = core.clock()
  return core.is_terminal(2)
      and function(done, total)
        if done == total then
          io.stderr:write "\r\27[K"
        elseif core.clock() > shown + 0.1 then
          shown = core.clock()
          io.stderr:write(("\r\27[K%d%s %s"):format(done, total and " of " .. total or "", what))
        end
      end
    or nil
end

return output
