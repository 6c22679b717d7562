-- The software that a job or a module uses, and its text, which a job carries from one hook to the next.
local lists = require "cudacompat.base.lists"

local uses = {}

---@class cudacompat.Use
---@field toolkit? string
---@field framework? string
---@field parts? string as `uses.encoded` gives them
---@field compat? true|"maybe" a libcuda that is newer than the driver's is loaded; or might be, as in an image
---@field is_soft? boolean it may steer a job or warn, and does not refuse one
---@field module? string that brings it
---@field place? string the environment, image or program that has it
---@field evidence? string where that is known from
---@field is_fatal? boolean the job ends if its work with this fails

---@class cudacompat.JobPart: cudacompat.SubjectPart
---@field extends? string the framework without which it cannot run

uses.MOST_PARTS = 12

---@param part cudacompat.JobPart|table
---@return string
local function part_text(part)
  local fields = {
    part.name,
    part.version or "",
    part.cuda or "",
    table.concat(part.cubin or {}, "."),
    table.concat(part.ptx or {}, "."),
    part.ptx_cuda or "",
    part.extends or "",
  }
  return table.concat(
    lists.map(fields, function(field)
      return (field:sub(1, 100):gsub("[^%w._-]", "_"))
    end),
    ":"
  )
end

---@param parts (cudacompat.JobPart|table)[]
---@return string? text such as "app::12:70.80:80:12.4:", with "+" between parts; nil for none
function uses.encoded(parts)
  return parts[1] and table.concat(lists.map(lists.first(parts, uses.MOST_PARTS), part_text), "+") or nil
end

---@param text string
---@return string[]
local function targets_in(text)
  return lists.filter(lists.words((text:gsub("%.", " "))), function(target)
    return target:find "^[1-9]%d%d?[af]?$"
  end)
end

---Users can write this text, so only what has the right form is kept.
---@param text string?
---@return cudacompat.JobPart[]
function uses.decoded(text)
  local parts, field = {}, ":([^:+]*)"
  for name, version, cuda, cubin, ptx, ptx_cuda, extends in (text or ""):gmatch("([^:+]+)" .. field:rep(6)) do
    parts[#parts + 1] = {
      name = name,
      version = version:sub(1, 9):match "^%d+%.%d+%.%d+" or version:sub(1, 9):match "^%d+%.%d+",
      cuda = cuda:match "^%d%d?%.%d%f[%D]" or cuda:match "^%d%d?$",
      cubin = targets_in(cubin),
      ptx = targets_in(ptx),
      ptx_cuda = ptx_cuda:match "^%d%d?%.%d$",
      extends = extends:match ".+",
    }
  end
  return lists.first(parts, uses.MOST_PARTS)
end

---@param use cudacompat.Use
---@return string text of all that a decision on it rests on
function uses.text(use)
  return table.concat(
    lists.present(
      use.toolkit and "cuda=" .. use.toolkit,
      use.framework and "framework=" .. use.framework,
      use.parts and "parts=" .. use.parts,
      use.compat and "compat=" .. (use.compat == true and "1" or "maybe"),
      use.is_soft and "soft=1"
    ),
    ","
  )
end

---@param text string
---@return cudacompat.Use? use unless it names no software
function uses.parse(text)
  local use = {
    toolkit = text:match "%f[%w_]cuda=([%d.]*%d)",
    framework = text:match "%f[%w_]framework=([%w.=+_-]+)",
    parts = text:match "%f[%w_]parts=([%w._:+-]+)",
    compat = text:find "%f[%w_]compat=maybe" and "maybe" or text:find "%f[%w_]compat=" and true,
    is_soft = text:find "%f[%w_]soft=" and true,
  }
  return (use.toolkit or use.framework or use.parts) and use or nil
end

return uses
