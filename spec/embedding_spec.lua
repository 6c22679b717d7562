local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local run = test_driver.run

-- It touches every kind of handle. `check` gets each result.
local workload = [[
  local image = assert(cuda.compile(SCALE .. "__device__ int g[2];", { arch = "sm_86", kernels = { "scale" } }))
  local symbol = image.kernels.scale.symbol
  local function workload(check)
    local m = check(cuda.module(image.cubin, { signatures = { [symbol] = "float *, float, int" } }))
    local x, stream, event = check(cuda.buffer("float", { 1, 2, 3 })), check(cuda.stream()), check(cuda.event())
    check(check(m:kernel(symbol)):launch({ count = 3, stream = stream }, x:view(1, 2), 2, 2))
    check(event:record(stream))
    check(event:synchronize())
    check(check(m:global("g", "int")):fill(1))
    assert(#check(x:totable()) == 3 and #check(x:tostring()) == 12)
  end
]]

describe("handles", function()
  it("may be closed and collected in any order", function()
    for seed = 1, 4 do
      local launches = run(([[
        local random, held, launches = require "spec.support.random"(%d), {}, 0
        local function any(name) return held[name .. random.below(3)] end
        local makers = {
          module = function() return cuda.module(SCALE .. "__device__ float g[4];", { kernels = { "scale" } }) end,
          kernel = function() return random.below(2) == 0 and cuda.kernel(SCALE, "scale") or any("module"):kernel "scale" end,
          buffer = function()
            local kind = random.below(3)
            return kind == 0 and cuda.buffer("float", 4) or kind == 1 and any("buffer"):view() or any("module"):global "g"
          end,
          stream = cuda.stream, event = cuda.event,
        }
        local names = { "module", "kernel", "buffer", "stream", "event" }
        local function make(name) held[name .. random.below(3)] = assert(makers[name]()) end
        local function launch()
          assert(any("kernel"):launch({ count = 4, stream = any "stream" }, any "buffer", 1, 4))
          launches = launches + 1
          assert(any("event"):record(any "stream"))
        end
        local steps = { make, make, make, make, launch, launch, function(name) any(name):close() end,
          function(name) held[name .. random.below(3)] = nil end, function() collectgarbage("step", random.below(999)) end }
        for _ = 1, 1500 do
          local survived, message = pcall(random.pick(steps), random.pick(names))
          assert(survived or message:find "closed" or message:find "nil", message)
        end
        return launches
      ]]):format(seed))
      assert.is_true(launches > 10)
    end
  end)

  it("are released even if a finalizer makes the first of them as the state closes", function()
    run [[
      local function finalize() assert(cuda.buffer("float", 4)) end
      LAST = newproxy and newproxy(true) or setmetatable({}, { __gc = finalize })
      getmetatable(LAST).__gc = finalize
    ]]
    -- Lua 5.1 may run the other finalizers in the middle of this one, and the buffer is then refused.
    assert.matches((_VERSION == "Lua 5.1" and "" or "cuMemAlloc.*") .. "live 0, depth 0", test_driver.log)
  end)

  it("leave memory flat over a million cycles #full", function()
    local early, late = run(
      [[
      local function resident()
        collectgarbage()
        local file = io.open "/proc/self/statm"
        return select(2, file:read("*n", "*n")) * 4096, file:close()
      end
      local image = assert(cuda.compile(SCALE, { arch = "sm_86", kernels = { "scale" } }))
      local symbol, early = image.kernels.scale.symbol, nil
      local scale
      for cycle = 0, 1e6 do
        if cycle % 100 == 0 then scale = assert(cuda.kernel(image.cubin, symbol, { signature = "float *, float, int" })) end
        local x, stream, event = cuda.buffer("float", 3), cuda.stream(), cuda.event()
        assert(scale:launch({ count = 3, stream = stream }, x, 2, 3) and event:record(stream))
        x:close() stream:close() event:close()
        early = cycle == 1e5 and resident() or early
      end
      return early, (resident())
    ]],
      { unlogged = true }
    )
    assert.is_true(late - early < 2 ^ 20, ("%d bytes, then %d"):format(early, late))
  end)

  it("are not lost when the driver fails, at whichever call", function()
    local code = workload
      .. [[
      local survived, failed = pcall(workload, function(result, ...) return result or error(failure(result, ...)) end)
      return survived or failed
    ]]
    assert.is_true(run(code))
    local calls = select(2, test_driver.log:gsub("%f[%w]cu%u", ""))
    for nth = 1, calls do
      local outcome = run(code, { fault = "*=999@" .. nth, leaky = true })
      assert(outcome == true or type(outcome) == "table" and outcome.code and outcome.message, outcome)
      -- What the driver refused to take back is not the product's leak.
      local call = test_driver.log:match "fault in (%w+)" or ""
      local refused = call:find "Push"
        or call:find "Free"
        or call:find "Destroy"
        or call:find "Unload"
        or call:find "Release"
        -- When the wait fails, a module's kernels may still run, so the module is left to its context.
        or call == "cuCtxSynchronize"
        or test_driver.log:find "cuCtxSynchronize[^\n]*\n[^\n]*cuCtxPopCurrent[^\n]*\n?fault"
      assert.matches(
        refused and "live [01], depth 0" or "live 0, depth 0",
        test_driver.log:match "live.*",
        call
      )
    end
  end)

  it("are not lost when Lua runs out of memory, at whichever allocation", function()
    local tries = run(
      workload .. "workload(assert) return function() workload(assert) end",
      { host = needs.host("starved", 1) }
    )
    assert.is_true(tries > 50)
  end)
end)

describe("a host", function()
  it("keeps its current context", function()
    local settings = { gpus = test_driver.TWO_GPUS, host = needs.host("context", 1) }
    assert.equal("done", run(workload .. "workload(assert) return 'done'", settings))
  end)

  local busy = workload
    .. ("local checkout = %q"):format(system.checkout)
    .. [[
    assert(cuda.kernel(SCALE, "scale", { cache = false }))
    assert(cuda.doctor() and cuda.devices() and cuda.driver() and cuda.toolkits() and cuda.flags { toolkit = "12.4" })
    assert(cuda.inspect(cuda.find("nvrtc-builtins").path) and cuda.explain "CUDA error: invalid device function")
    assert(cuda.policy(checkout .. "/examples/policies/accounts.lua"):evaluate(nil, { action = "load", toolkit = "12.4" }))
    for _ = 1, 50 do workload(assert) end
    return "done"
  ]]

  it("may run a Lua state in each of eight threads", function()
    assert.equal(8, select("#", run(busy, { host = needs.host("threads", 8) })))
    assert.equal(400, select(2, test_driver.log:gsub("launch _Z5scale", "")))
  end)

  it("has no data race in those, by ThreadSanitizer #once", function()
    local built, lua = system.folder(), system.interpreter:match "lua([^/]*)$"
    system.output({
      "sh",
      "-ec",
      'cmake -S "$0" -B "$1" -DCUDACOMPAT_LUA="$2" -DCUDACOMPAT_SANITIZE=thread -DCMAKE_BUILD_TYPE=Debug; cmake --build "$1" -j 2',
      system.checkout,
      built,
      lua,
    }, { env = { PATH = os.getenv "PATH" } })
    -- It cannot see the locks inside NVRTC and the loader, nor place its shadow memory among the wider random
    -- addresses of new kernels.
    local host = lists.join({
      "env",
      ("LUA_CPATH=%s/lib/?.so;;"):format(built),
      "TSAN_OPTIONS=ignore_noninstrumented_modules=1",
      "setarch",
      "-R",
    }, needs.host("threads", 8, "thread"))
    assert.equal(8, select("#", run(busy, { host = host })))
  end)

  it("is told of a kernel that failed, and then that the context is lost", function()
    local first, later, other = run(
      [[
      local x = cuda.buffer("float", 1)
      assert(assert(cuda.kernel("__global__ void faulty() {}", "faulty")):launch { count = 1 })
      cuda.buffer("float", 0):close()
      return failure(x:totable()), failure(cuda.buffer("int", 1)), failure(cuda.buffer("int", 1, { device = 1 }))
    ]],
      { gpus = test_driver.TWO_GPUS, leaky = true }
    )
    assert.same(
      { "kernel-failed", "context-poisoned", "context-poisoned" },
      { first.code, later.code, other.code }
    )
    assert.matches(
      "outside its memory (CUDA_ERROR_ILLEGAL_ADDRESS); the last one launched was faulty",
      first.message,
      1,
      true
    )
  end)

  it("is told why a GPU is closed to it", function()
    local buffer = 'return failure(cuda.buffer("int", 1)).code'
    local code, report = run(buffer .. ", cuda.doctor()", { gpus = "closed:8.6:8192" })
    local finding = report.findings[1]
    assert.same({ "gpu-unavailable", "broken", "gpu-unavailable" }, { code, report.verdict, finding.code })
    assert.equal("sudo nvidia-smi --compute-mode=DEFAULT --id=0000:1a:00.0", finding.fixes[1].command)
    assert.equal("gpu-unavailable", run(buffer, { fault = "cuDevicePrimaryCtxRetain=46" }))
  end)

  it("is told why PTX cannot be compiled", function()
    local kernel = 'return failure(cuda.kernel(SCALE, "scale", { arch = "compute_80" })).message'
    assert.matches("ptxjitcompiler", run(kernel, { fault = "cuModuleLoadDataEx=221" }))
    assert.matches("CUDA_DISABLE_PTX_JIT", run(kernel, { fault = "cuModuleLoadDataEx=223" }))
  end)

  it("is told that CUDA does not survive a fork, and may fork after compiling", function()
    local early, late, values = run(
      [[
      assert(cuda.compile(SCALE, { cache = false }))
      local early = fork() or os.exit(cuda.buffer("int", 1) and 0 or 1)
      local x = cuda.buffer("int", { 7 })
      local late = fork()
      if not late then
        assert(failure(x:totable()).code == "forked" and failure(cuda.stream()).message:find "fork first")
        x:close()
        os.exit(0)
      end
      return early, late, x:totable()
    ]],
      { host = needs.host "fork", leaky = true }
    )
    assert.same({ 0, 0, { 7 } }, { early, late, values })
  end)
end)
