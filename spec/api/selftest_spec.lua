local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

describe("selftest", function()
  -- What the kernel leaves in memory. The test driver plays it back.
  local function output(wrong_at)
    local words, count = {}, 1000003
    for i = 0, count do
      local word = (i < count and -(i + 1) * 40503 + i or -(i + 1)) % 2 ^ 32
      word = i == wrong_at and 0 or word
      words[i + 1] = string.char(
        word % 256,
        math.floor(word / 2 ^ 8) % 256,
        math.floor(word / 2 ^ 16) % 256,
        math.floor(word / 2 ^ 24)
      )
    end
    return system.write(system.folder() .. "/output", table.concat(words))
  end

  local function selftest(settings, ...)
    local report, result = system.json({ "selftest", ... }, { env = test_driver.variables(settings) })
    return report, result.status
  end

  it("passes when every element on every GPU is right", function()
    local report, status = selftest { gpus = test_driver.TWO_GPUS, output = output() }
    assert.same({ "ok", 0, 2 }, { report.verdict, status, #report.stack })
    assert.matches("sm_90", report.stack[2].summary)
  end)

  it("fails for one wrong element", function()
    local report, status = selftest { output = output(1000002) }
    assert.same({ "wrong-result", 1 }, { report.findings[1].code, status })
    assert.matches(
      "^1 of 1000004 elements are wrong, the first at index 1000002",
      report.findings[1].evidence[1]
    )
  end)

  it("fails where no kernel ran, the driver hangs or crashes, or there is no GPU", function()
    for _, case in ipairs {
      { {}, "wrong-result" },
      { { fault = "cuLaunchKernel=hang" }, "driver-unresponsive" },
      { { fault = "cuLaunchKernel=crash" }, "driver-unresponsive" },
      { { fault = "cuMemcpyDtoH_v2=700" }, "kernel-failed" },
      { { gpus = "" }, "no-gpu" },
    } do
      local report, status = selftest(case[1], "--timeout", "4")
      assert.same({ case[2], 1 }, { report.findings[1].code, status })
    end
  end)

  it("does not blame a GPU for a share of time that is too short to start the driver", function()
    local settings = { gpus = test_driver.TWO_GPUS, output = output(), fault = "cuInit=slow" }
    assert.equal("ok", selftest(settings).verdict)
    assert.equal("unknown", selftest(settings, "--timeout", "2.5").verdict)
  end)

  it("is unknown where nothing can compile", function()
    local report, status = selftest({}, "--env", system.folder())
    assert.same({ "unknown", 3 }, { report.verdict, status })
  end)
end)
