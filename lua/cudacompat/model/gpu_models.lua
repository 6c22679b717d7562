-- From a GPU's name, as people and drivers write it, to its model. It never guesses: a name
-- resolves only if every model that it could mean has the same capability.
local core = require "cudacompat.base.core"
local gpu_rows = require "cudacompat.data.gpu_rows"
local lazy = require "cudacompat.base.lazy"
local lists = require "cudacompat.base.lists"

local suggest = lazy "cudacompat.base.suggest"

local gpu_models = {}

---@class cudacompat.Model
---@field name string
---@field capability string
---@field word string its name in small letters and digits
---@field key string what tells it from its series' other models: "3090ti", "a4000"
---@field tags string[] its series and generation, which people may leave out

local leading_tags =
  { "geforce", "quadro", "tesla", "jetson", "tegra", "grid", "nvs", "cmp", "rtx", "gtx", "gt", "pro" }
local trailing_tags = { "ada", "blackwell", "pascal" }

-- Words that never change the capability. Those that drivers may cut short are plain.
-- stylua: ignore
local plain_noise = {
  "nvidia", "gpu", "laptop", "mobile", "notebook", "embedded", "with", "maxq", "design", "generation", "edition",
  "workstation", "server", "collectors", "founders", "fe", "oem", "mac", "pcie", "sxm", "nvl", "hbm", "sff", "fhhl",
  "dgxs", "hgx", "active", "ls", "lc", "ac", "le", "se", "lhr", "lovelace", "nvgpu", "developer", "kit", "cnx", "jhh", "special",
}
local noise_patterns = { "^%d+gb?$", "^sxm%d$", "^nvl%d+$", "^hbm%d+e?$", "^v2$", "^h$" }

---@param word string
---@return any
local function is_noise(word)
  return lists.position(plain_noise, word)
    or lists.find(noise_patterns, function(pattern)
      return word:find(pattern)
    end)
end

---@param name string
---@return string[]
local function words_of(name)
  name = core
    .lower(name)
    :gsub("max%W*q", "maxq")
    :gsub("(%d) gb%f[%W]", "%1gb")
    :gsub("%Wmig%W.*", "")
    :gsub("%Wrev%W*%d", "")
  name = name
    :gsub(" dc%-[%d-]+[abcq]$", "")
    :gsub("(%w)%-%d%-%d+[abcq]$", "%1")
    :gsub("(%w)%-%d+[abcq]$", "%1")
    :gsub("%-pg50%d%-%d+", "") -- vGPU profiles, board numbers
  local words = {}
  for word in name:gmatch "%w+" do
    words[#words + 1] = word
  end
  return words
end

---@param words string[]
---@return string key
---@return string[] tags
local function split(words)
  local key = table
    .concat(lists.filter(words, function(word)
      return not is_noise(word)
    end))
    :gsub("^nvidia", "")
  local tags = {}
  for _, tag in ipairs(leading_tags) do
    if key:sub(1, #tag) == tag then
      key, tags[#tags + 1] = key:sub(#tag + 1), tag
    end
  end
  for _, tag in ipairs(trailing_tags) do
    if #key > #tag and key:sub(-#tag) == tag then
      key, tags[#tags + 1] = key:sub(1, -#tag - 1), tag
    end
  end
  return key, tags
end

local models

---@param part? string only those with this in their name, since taking a name apart is slow
---@return cudacompat.Model[]
function gpu_models.list(part)
  if not models then
    models = {}
    for _, row in ipairs(gpu_rows) do
      for series, names in row[2]:gmatch " *([^:\n]*): ([^\n]+)" do
        for model in names:gmatch "[^, ][^,]*" do
          local name = series == "" and model or series .. " " .. model
          models[#models + 1] = { name = name, capability = row[1], word = (core.lower(name):gsub("%W", "")) }
        end
      end
    end
  end
  return lists.filter(models, function(model)
    local fits = model.word:find(part or "", 1, true)
    if fits and not model.key then
      model.key, model.tags = split { model.word }
    end
    return fits
  end)
end

---@param words string[]
---@param cut? boolean the last word may be only the start of one
---@return cudacompat.Model[]
local function models_for(words, cut)
  local key, tags = split(words)
  local fitting = lists.filter(gpu_models.list(key), function(model)
    return (cut and model.key:sub(1, #key) or model.key) == key
      and not lists.find(tags, function(tag)
        -- People call any data-centre GPU a Tesla, and hypervisors call it GRID.
        local honorary = (tag == "tesla" or tag == "grid") and (model.tags[1] or "tesla") == "tesla"
          or tag == "quadro" and model.tags[1] == "rtx"
        return not honorary and not lists.position(model.tags, tag)
      end)
  end)
  local exact = lists.filter(not cut and tags[1] and fitting, function(model)
    return table.concat(model.tags) == table.concat(tags)
  end)
  return exact[1] and exact or fitting
end

---nvidia-smi may have cut the name inside its model, or inside a word after it.
---@param words string[]
---@return cudacompat.Model[]
local function models_for_cut(words)
  local found = models_for(words, true)
  local last = table.remove(words) or ""
  local begun = lists.find(lists.join(plain_noise, leading_tags, trailing_tags), function(word)
    return word:sub(1, #last) == last
  end)
  if begun and not is_noise(begun) then
    found = lists.join(found, models_for(lists.join(words, { begun }), true))
  end
  if not found[1] and (begun or last:find "^%d+$") then
    found = models_for(words, split(words) == "")
  end
  return lists.unique(found)
end

---@param name string
---@param candidates cudacompat.Model[]
---@return string
local function ambiguity(name, candidates)
  local examples = lists.map(
    lists.unique(candidates, function(model)
      return model.capability
    end),
    function(model)
      return ("%s (%s)"):format(model.name, model.capability)
    end
  )
  local shown = math.min(#examples, 6)
  return ("the GPU '%s' could be %s%s; give its full name or its capability"):format(
    name,
    table.concat(examples, " or ", #examples - shown + 1),
    shown < #examples and " or an older one" or ""
  )
end

---@param name string
---@return string
local function unknown(name)
  local keys = {}
  local names = lists.unique(lists.map(gpu_models.list(), function(model)
    keys[model.name] = model.key
    return model.name
  end))
  local hint = suggest.hint((split(words_of(name))), names, function(known)
    return keys[known]
  end)
  return ("the GPU '%s' is not known%s `nvidia-smi --query-gpu=compute_cap --format=csv` prints its capability, which serves in place of a name"):format(
    name,
    hint == "" and "." or hint
  )
end

---@param name string
---@param quiet? boolean leave out the search for a near name, which is slow
---@return { name: string, capability: string }? gpu
---@return string? problem
function gpu_models.named(name, quiet)
  local stem = name:match "^(.-)%.%.+$" or name:match "^(.-)\226\128\166$"
  local candidates = stem and models_for_cut(words_of(stem)) or models_for(words_of(name))
  -- In a vGPU's name, such as A100D-80C or H100XM-80C, letters after the model tell its board.
  local chip = not candidates[1] and name:match "^(.*%d)[CDLMPXcdlmpx]+%-[%d-]+[ABCQabcq]$"
  candidates = chip and models_for(words_of(chip)) or candidates
  if not candidates[1] then
    return nil, not quiet and unknown(name) or nil
  elseif
    lists.find(candidates, function(model)
      return model.capability ~= candidates[1].capability
    end)
  then
    return nil, ambiguity(name, candidates)
  end
  return { name = candidates[2] and name or candidates[1].name, capability = candidates[1].capability }
end

return gpu_models
