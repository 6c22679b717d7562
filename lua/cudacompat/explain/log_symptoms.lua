-- Settles which of a log's symptoms count, once all of it has been read.
local guesses = require "cudacompat.explain.guesses"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"

local log_symptoms = {}

---@param symptom cudacompat.Symptom
---@return boolean
local function is_firm(symptom)
  return not symptom.weak and not symptom.vague and not symptom.survivable
end

---@param exact cudacompat.Symptom[]
---@param reading cudacompat.Reading
---@return cudacompat.Symptom[] with a guess, where no exact phrase accounts for the failure
local function with_guess(exact, reading)
  local has_cause = lists.any(exact, function(symptom)
    return is_firm(symptom) and not (symptom.aside and symptom.causes:find " ")
  end)
  if has_cause then
    return exact
  end
  local guess, elsewhere = guesses.best(reading.lines, reading.notes)
  local has_hint = lists.any(exact, function(symptom)
    return not symptom.weak
  end)
  local is_repeat = guess
    and lists.any(exact, function(symptom)
      return not symptom.vague and symptom.causes:match "%S+" == guess.causes:match "%S+"
    end)
  if is_repeat then
    return exact
  end
  local is_telling = guess and guess.tone == "error" and #lists.words(guess.causes) <= (guess.form and 3 or 2)
  if guess and (is_telling or not has_hint) then
    local notes = reading.notes
    local is_about_gpus = notes.gpu_package or notes.mentions_cuda or guess.form == "loader"
    local is_passing = guess.tone ~= "error"
      and (elsewhere or guess.aside or notes.succeeded or not notes.failed)
    guess.weak = (is_passing or not is_about_gpus) and true or nil
    return lists.join({ guess }, exact)
  elseif not elsewhere then
    return exact
  end
  elsewhere.weak, elsewhere.guessed = true, nil
  elsewhere.causes = elsewhere.form == "diagnostic" and "not-cuda/source" or elsewhere.causes
  -- A compiler's verdict on the project's own source explains the vaguer complaints that follow it.
  return lists.join(
    { elsewhere },
    lists.filter(exact, function(symptom)
      return not (symptom.vague and elsewhere.form == "diagnostic")
    end)
  )
end

---@param reading cudacompat.Reading
---@param snapshot cudacompat.Snapshot
---@return cudacompat.Symptom[]
function log_symptoms.settle(reading, snapshot)
  local notes = reading.notes
  local decided = lists.filter_map(reading.symptoms, function(symptom)
    local survived = symptom.survivable and (notes.succeeded or notes.installed) and not notes.failed
    symptom =
      maps.merged(symptom, symptom.decide and symptom.decide(snapshot, notes), { weak = survived or nil })
    return not symptom.ignored and symptom
  end)
  local all = with_guess(decided, reading)
  -- The error that ended the run outranks what the run went on after.
  local ending = lists.find(all, function(symptom)
    return is_firm(symptom) and not symptom.aside and (symptom.guessed or not symptom.causes:find " ")
  end)
  for _, symptom in ipairs(ending and all or {}) do
    symptom.weak = symptom.weak or symptom.survivable and symptom.causes:find " " ~= nil or nil
  end
  return all
end

return log_symptoms
