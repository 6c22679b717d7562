-- doctor against Python's own import, on real environments.
local environments = require "spec.support.environments"
local lists = require "cudacompat.base.lists"
local new_random = require "spec.support.random"
local reports = require "spec.support.reports"

local function recipe(name)
  return lists.find(environments.recipes, function(each)
    return each[1] == name
  end)
end

describe("a real environment #once", function()
  local trial

  after_each(function()
    if trial then -- there is none if the environment was not fetched
      trial:remove()
    end
    trial = nil
  end)

  local function is_broken_then_cured(code)
    local finding = trial:doctor().findings[1]
    assert.same({ code, "error", false }, { finding.code, finding.severity, (trial:works()) })
    assert(trial:apply(finding.fixes[1]))
    assert.same({ "ok", true }, { trial:doctor().verdict, (trial:works()) })
  end

  describe("of PyTorch", function()
    before_each(function()
      trial = environments.copy(recipe "env-torch-2.6")
    end)

    it("with another release's torchvision is cured by uv", function()
      trial:pip("install", "--no-deps", "torchvision==0.20.1")
      is_broken_then_cured "package-mismatch"
    end)

    it("that lacks a wheel of NVIDIA's gets the version that PyTorch pins", function()
      trial:pip("uninstall", "nvidia-cuda-cupti-cu12")
      is_broken_then_cured "library-missing"
      assert.matches("nvidia-cuda-cupti-cu12==12.4.127", trial.changes[2], 1, true)
    end)

    it("opens its own nvJitLink, whatever is on LD_LIBRARY_PATH", function()
      trial.env.LD_LIBRARY_PATH = require("spec.support.needs").toolkit "conda-jitlink" .. "/lib"
      assert.same({ "ok", true }, { trial:doctor().verdict, (trial:works()) })
    end)

    it("with a broken pin that still loads is only warned", function()
      trial:pip("install", "--no-deps", "nvidia-cuda-nvrtc-cu12==12.1.105")
      local report = trial:doctor()
      assert.same({ "ok", { "package-mismatch" } }, { report.verdict, reports.alarms(report) })
    end)

    it("is not broken on an H100 by a library that nothing loads", function()
      assert.not_equal(
        "broken",
        require("cudacompat").inspect(trial.site .. "/nvidia/cufft", { gpus = { "H100" } }).verdict
      )
    end)
  end)

  describe("of CuPy", function()
    before_each(function()
      trial = environments.copy(recipe "env-cupy")
    end)

    it("does not find NVRTC in a wheel by itself", function()
      trial.env.LD_LIBRARY_PATH = nil
      is_broken_then_cured "library-missing"
    end)

    it("that has lost a module is reinstalled by pip", function()
      os.remove(trial.site .. "/cupy/_environment.py")
      is_broken_then_cured "package-damaged"
    end)

    it("is decided by --import where its files leave it open", function()
      trial:pip("install", "--no-deps", "numpy==1.26.4")
      trial:pip("uninstall", "fastrlock")
      assert.same(
        { "unknown", "broken", false },
        { trial:doctor().verdict, trial:doctor("--import").verdict, (trial:works()) }
      )
    end)
  end)
end)

describe("doctor #environments", function()
  it("never contradicts the import of a randomly changed environment, and its first fix cures", function()
    local seed, count =
      tonumber(os.getenv "CUDACOMPAT_SEED" or 1), tonumber(os.getenv "CUDACOMPAT_TRIALS" or 200)
    local part, parts = (os.getenv "CUDACOMPAT_PART" or "1/1"):match "(%d+)/(%d+)"
    local score, faults = {}, {}
    for index = tonumber(part), count, tonumber(parts) do
      local random = new_random(seed)
      for _ = 1, 100 * index do -- each trial has its own stretch of the numbers, as near seeds give like ones
        random.below(2)
      end
      -- One environment after the other, so that its files stay in memory.
      local outcome =
        environments.try(environments.recipes[math.ceil(index * #environments.recipes / count)], random)
      local fault = outcome.contradiction or outcome.cured == false and "not cured: " .. outcome.remains
      local marks = lists.present(
        outcome.works and "working" or "failing",
        outcome.is_undecidable and "undecidable"
          or outcome.contradiction and "contradicted"
          or outcome.verdict == "unknown" and "unknown"
          or "agreed",
        outcome.pip_agrees and "pip-check-agreed",
        outcome.cured ~= nil and "fix-run",
        outcome.cured and "cured"
      )
      for _, mark in ipairs(marks) do
        score[mark] = (score[mark] or 0) + 1
      end
      faults[#faults + 1] = fault and outcome.story .. "\n  " .. fault or nil
      io.stderr:write(
        ("%d [%s] %s %s\n"):format(
          index,
          table.concat(marks, " "),
          outcome.story,
          fault or outcome.remains or ""
        )
      )
    end
    print(require("cudacompat.base.json").encode(score))
    assert.equal("", table.concat(faults, "\n"))
    assert(
      (score.unknown or 0) <= 0.25 * ((score.working or 0) + (score.failing or 0)) + 1,
      "too many are unknown"
    )
    assert((score.cured or 0) >= 0.5 * (score.failing or 0) - 1, "too few fixes could be run")
  end)
end)
