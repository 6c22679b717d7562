-- Reads a log piece by piece, and hands each known phrase, with the text around it, to its row.
local builds = require "cudacompat.explain.messages.builds"
local calls = require "cudacompat.explain.messages.calls"
local catalogue = require "cudacompat.frameworks.catalogue"
local core = require "cudacompat.base.core"
local harmless = require "cudacompat.explain.messages.harmless"
local known_bad = require "cudacompat.explain.messages.known_bad"
local leads = require "cudacompat.explain.leads"
local lexicon = require "cudacompat.explain.lexicon"
local libraries = require "cudacompat.explain.messages.libraries"
local lists = require "cudacompat.base.lists"
local log_notes = require "cudacompat.explain.log_notes"
local maps = require "cudacompat.base.maps"
local statements = require "cudacompat.explain.statements"
local system = require "cudacompat.explain.messages.system"
local tools = require "cudacompat.explain.messages.tools"

local reader = { LIMIT_BYTES = 2 ^ 30 }

local PIECE, CONTEXT, MOST_SYMPTOMS = 262144, 800, 200
local MOST_LINES = 200 -- of those that tell of trouble, from the start of the log and again from its end

---The text on each side of a phrase. `before` and `after` are squeezed: in lower case, with no blanks or quotes.
---@class cudacompat.Hit
---@field before string
---@field after string
---@field left string as it stands, with each run of blanks and line ends as one blank
---@field right string likewise
---@field line string the start of its own line, as it stands
---@field text string the piece of the log
---@field first integer where the phrase is in that
---@field last integer

---What a message shows. Causes are keys of explain/causes.lua, the likeliest first.
---@class cudacompat.Symptom
---@field causes string joined by blanks
---@field subject? string tells it from others with these causes
---@field summary? string in the place of the first cause's
---@field fixes? cudacompat.Fix[] likewise
---@field needs? cudacompat.Lack what would mend it
---@field weak? boolean healthy programs print it too
---@field survivable? boolean it is only a warning in a log that shows success and no failure
---@field vague? boolean it is left out if anything else explains the failure
---@field ignored? boolean `decide` found that it says nothing here
---@field decide? fun(snapshot: cudacompat.Snapshot, notes: cudacompat.Notes): cudacompat.Symptom once all facts are in
---@field guessed? boolean no exact phrase gave it, only the words of its line
---@field form? string of its line, if it was guessed
---@field tone? string likewise
---@field aside? boolean it was printed only as a warning
---@field quote? string
---@field count? integer

---@class cudacompat.Lack
---@field cuda? string the range of CUDA that the source compiles with
---@field target? string that the build asked for
---@field gcc? string the newest that the toolkit takes
---@field component? string a library to build against
---@field library? string one to load, by its file's name
---@field tool? string a package that a build needs in its environment

---Its causes, or a function that reads the hit; then the phrases.
---@alias cudacompat.MessageRow any[]

local sides = {
  before = function(hit)
    return core.squeeze(hit.text:sub(math.max(1, hit.first - 400), hit.first - 1))
  end,
  after = function(hit)
    return core.squeeze(hit.text:sub(hit.last + 1, hit.last + CONTEXT))
  end,
  left = function(hit)
    return (hit.text:sub(math.max(1, hit.first - 160), hit.first - 1):gsub("%s+", " "))
  end,
  right = function(hit)
    return (hit.text:sub(hit.last + 1, hit.last + 400):gsub("%s+", " "))
  end,
  line = function(hit)
    return hit.text:sub(math.max(1, hit.first - 200), hit.first - 1):reverse():match("^[^\n]*"):reverse()
  end,
}

local Hit = {
  __index = function(hit, side)
    hit[side] = sides[side](hit)
    return hit[side]
  end,
}

local search, rows_of, tells_of_trouble

---@return cudacompat.MessageRow[] rows those that give only facts first
function reader.rows()
  local rows = lists.join(harmless, calls, tools, known_bad, system)
  for _, name in ipairs(catalogue.ranked_names()) do
    rows = lists.join(rows, catalogue.module(name).messages)
  end
  return lists.join(log_notes.rows, leads.rows, rows, builds, libraries)
end

local function prepare()
  local phrases, numbers = {}, {}
  local function number_of(text)
    local phrase = core.squeeze(text)
    if not numbers[phrase] then
      phrases[#phrases + 1], numbers[phrase] = phrase, #phrases + 1
    end
    return numbers[phrase]
  end
  rows_of, tells_of_trouble = {}, {}
  for _, row in ipairs(reader.rows()) do
    for index = 2, #row do
      local number = number_of(row[index])
      rows_of[number] = lists.unique(lists.join(rows_of[number], { row }))
    end
  end
  for _, word in ipairs(lexicon.trouble) do
    tells_of_trouble[number_of(word)] = true
  end
  search = core.sieve(phrases)
end

---@param hit table
---@return string
local function line_start(hit)
  return hit.text:sub(math.max(1, hit.first - 500), hit.first - 1):reverse():match("^[^\n]*"):reverse()
end

---@param hit table
---@return string
local function quote_of(hit)
  local rest = hit.text:sub(hit.last + 1, hit.last + 200):match "^[^\n]*"
  local start = hit.line:sub(-160)
  return ((start .. hit.text:sub(hit.first, hit.last):gsub("%s*\n%s*", " ") .. rest):match "[^%s?].*%S")
end

---@class cudacompat.Reading
---@field notes cudacompat.Notes
---@field symptoms cudacompat.Symptom[] in the order of their first lines, with repeats folded
---@field lines cudacompat.LogLine[] those that tell of trouble, in order
---@field package by_key table<string, cudacompat.Symptom>
---@field package repeats userdata
---@field package slots table<integer, { symptom: cudacompat.Symptom, phrase: integer }>

---@class cudacompat.LogLine
---@field text string
---@field rest string what follows it
---@field symptom? cudacompat.Symptom that an exact phrase on it gave

---@param reading cudacompat.Reading
---@param rows cudacompat.MessageRow[]
---@param hit table
---@return cudacompat.Symptom|false
local function symptom_of(reading, rows, hit)
  for _, row in ipairs(rows) do
    local said = row[1]
    if type(said) == "function" then
      said = said(hit, reading.notes) --[[@as any]]
    end
    if said then
      local symptom = type(said) == "string" and { causes = said } or maps.copy(said --[[@as table]])
      local key = ("%s %s %s"):format(symptom.causes, symptom.subject or "", symptom.weak and "weak" or "")
      -- Past the limit only new causes are kept, so that memory stays flat.
      key = (reading.by_key[key] or #reading.symptoms < MOST_SYMPTOMS) and key or symptom.causes
      if not reading.by_key[key] then
        symptom.quote, symptom.count = quote_of(hit), 0
        reading.by_key[key], reading.symptoms[#reading.symptoms + 1] = symptom, symptom
      end
      local kept = reading.by_key[key]
      kept.aside = kept.aside ~= false and statements.tone_of(hit.line) == "warning"
      return kept
    end
  end
  return false
end

---@param reading cudacompat.Reading
---@param text string
---@param from integer phrases that end up to here were read with the last piece
---@param to integer
local function read_hits(reading, text, from, to)
  local found, counted_to = search(reading.repeats, text, from, to), {}
  local line, line_end = nil, 0
  for index = 1, #found, 4 do
    local phrase, first, last = found[index], found[index + 1], found[index + 2]
    local hit = setmetatable({ text = text, first = first, last = last }, Hit)
    local symptom = rows_of[phrase] and symptom_of(reading, rows_of[phrase], hit)
    if symptom and line and first < line_end then -- a phrase that was wrapped accounts for both lines
      line.symptom = line.symptom or symptom
    end
    if (symptom or tells_of_trouble[phrase]) and (not line or last > line_end) then
      line_end = math.min(text:find("\n", last, true) or #text + 1, last + 400)
      line =
        { text = line_start(hit) .. text:sub(first, line_end - 1), rest = text:sub(line_end, line_end + 400) }
      if #reading.lines == 2 * MOST_LINES then
        table.remove(reading.lines, MOST_LINES + 1)
      end
      table.insert(reading.lines, line)
    end
    if symptom and line then
      line.symptom = line.symptom and not line.symptom.vague and line.symptom or symptom
      reading.slots[found[index + 3]] = { symptom = symptom, phrase = phrase }
      if last > (counted_to[symptom] or 0) then -- one line may give an error's number, its name and its text
        symptom.count, counted_to[symptom] = symptom.count + 1, line_end
      end
    end
  end
end

---Adds the repeats that were never read. Several phrases may have counted the same lines, so the largest sum stands.
---@param reading cudacompat.Reading
local function count_repeats(reading)
  local sums, largest = {}, {}
  for slot, seen in pairs(reading.slots) do
    sums[seen.symptom] = sums[seen.symptom] or {}
    local sum = (sums[seen.symptom][seen.phrase] or 0) + core.skipped(reading.repeats, slot)
    sums[seen.symptom][seen.phrase], largest[seen.symptom] = sum, math.max(largest[seen.symptom] or 0, sum)
  end
  for symptom, sum in pairs(largest) do
    symptom.count = symptom.count + sum
  end
end

---What a program says last is read even if it has no word of trouble.
---@param reading cudacompat.Reading
---@param text string the end of the log
local function add_last_lines(reading, text)
  local known = table.concat(
    lists.map(reading.lines, function(line)
      return line.text
    end),
    "\n"
  )
  for line, after in text:sub(-CONTEXT):gmatch "\n([^\n]+)()" do
    if not known:find(line:sub(-100), 1, true) then
      table.insert(reading.lines, { text = line, rest = text:sub(-CONTEXT):sub(after) })
    end
  end
end

---@param log string|file*
---@return fun(): string?, string? next_piece
---@return number? size if it is known
local function pieces_of(log)
  if type(log) == "string" then
    local at = 1 - PIECE
    return function()
      at = at + PIECE
      return at <= #log and log:sub(at, at + PIECE - 1) or nil
    end,
      #log
  end
  local start = log:seek()
  local size = start and (log:seek "end" or start) - start
  if start then
    log:seek("set", start)
  end
  return function()
    return log:read(PIECE)
  end, size and size < 2 ^ 62 and size or nil -- that is a folder's, which reading will say
end

---A line that is read in one piece is counted once.
---@param text string
---@param position integer
---@return integer position itself, in a long line
local function line_break_before(text, position)
  local distance = text:sub(math.max(1, position - 400), math.max(0, position)):reverse():find "\n"
  return distance and position - distance + 1 or position
end

---@param log string|file*
---@return cudacompat.Reading? reading
---@return string? problem
function reader.read(log)
  if not search then
    prepare()
  end
  local reading = {
    notes = log_notes.new(),
    symptoms = {},
    by_key = {},
    lines = {},
    repeats = core.repeats(),
    slots = {},
  }
  local next_piece, size = pieces_of(log)
  local text, rest, done, total = "\n", "", 0, 0
  repeat
    local piece, problem = next_piece()
    total = total + #(piece or "")
    if problem or math.max(total, size or 0) > reader.LIMIT_BYTES then
      return nil, problem and "cannot read the log: " .. problem or "the log is over the limit of 1 GB"
    end
    local cleaned
    cleaned, rest = core.clean_log(rest .. (piece or ""), text:sub(-1), not piece)
    text = text .. cleaned
    local ready = piece and math.max(done, line_break_before(text, #text - CONTEXT)) or #text
    read_hits(reading, text, done, ready)
    local dropped = math.max(0, ready - CONTEXT)
    text, done = text:sub(dropped + 1), ready - dropped
  until not piece
  count_repeats(reading)
  add_last_lines(reading, text)
  return reading
end

return reader
