-- Memory that other threads, other libraries and graphs also reach. The test driver runs work as late as it may.
local needs = require "spec.support.needs"
local test_driver = require "spec.support.test_driver"

local function hosted(code)
  return test_driver.run(code, { host = needs.host "fork" })
end

describe("while one thread captures a graph, another", function()
  it("makes, uses and closes buffers", function()
    assert.same(
      { 4 },
      hosted [==[
        elsewhere [[
          cuda = require "cudacompat"
          own, early = cuda.stream(), cuda.buffer("int", 2)
          busy = { cuda.buffer("int", 1), cuda.buffer("int", 1, { memory = "pinned" }), cuda.buffer("int", 1) }
          busy[3]:pointer()
          for _, each in ipairs(busy) do assert(each:fill(1, 1, 1, { stream = own })) end
          assert(early:fill(6))
        ]]
        local s, x = cuda.stream(), cuda.buffer("int", 1)
        local graph = assert(s:capture(function()
          assert(x:fill(4, 1, 1, { stream = s }))
          elsewhere [[
            for _, each in ipairs(busy) do each:close() end
            local y, mark = assert(cuda.buffer("float", { 1, 2 })), cuda.event()
            local k = assert(cuda.kernel("__global__ void k(float *x) {}", "k"))
            assert(y:fill(7, 2, 2, { stream = own }) and k:launch({ count = 2 }, y) and mark:record())
            assert(y:totable()[1] == 1 and y:totable()[2] == 7 and early:totable()[2] == 6)
            k:close()
            assert(cuda.synchronize())
          ]]
        end))
        elsewhere()
        assert(graph:launch(s))
        return x:totable()
      ]==]
    )
  end)
end)

describe("a buffer whose pointer another library has", function()
  it("keeps what that library writes", function()
    assert.same({ { 7, 7, 7, 7 }, { 9, 9, 9, 9 }, { 5, 5, 5, 5 } }, {
      hosted [[
      local x = cuda.buffer("uint8", 4)
      local pointer = x:pointer()
      as_library(pointer, 7)
      local first = x:totable()
      assert(x:fill(1))
      as_library(pointer, 9)
      local second = x:totable()
      assert(x:write(cuda.buffer("uint8", 4)))
      as_library(pointer, 5)
      return first, second, x:totable()
    ]],
    })
  end)

  it("is freed only after that library's work", function()
    assert.is_true(hosted [[
      local own, x = cuda.stream(), cuda.buffer("uint8", 4, { zeroed = false })
      assert(cuda.synchronize())
      as_library(x:pointer(), 7, "queued")
      x:close()
      for _ = 1, 2 do assert(cuda.buffer("int", 1):totable()) end
      return cuda.synchronize() and own:done()
    ]])
    local freeing = test_driver.log:find "\ncuMemFree"
    assert.matches("\ncuCtxSynchronize\n.*\ncuCtxSynchronize\n", test_driver.log:sub(1, freeing))
  end)

  it("does not wait for work that names a stream", function()
    assert.is_false(test_driver.run [[
      local s, x = cuda.stream(), cuda.buffer("int", 1)
      x:pointer()
      assert(x:fill(1, 1, 1, { stream = s }) and x:pointer())
      return s:done()
    ]])
  end)
end)

describe("a buffer that is closed while no wait succeeds", function()
  it("is not freed under the work that uses it", function()
    test_driver.run(
      [[
      local s, x = cuda.stream(), cuda.buffer("int", 1)
      assert(x:fill(1, 1, 1, { stream = s }))
      x:close()
      return assert(s:synchronize())
    ]],
      { cuda = "11010", fault = "cuCtxSynchronize=900@1" }
    )
    assert.not_matches("\ncuMemFree", test_driver.log:match "^.-\ncuStreamSynchronize\n")
  end)
end)

describe("a graph", function()
  local FOLLOWING = [[
    local k = assert(cuda.kernel("__global__ void follows(unsigned char **p) { **p = 1; }", "follows"))
    local s, old, new = cuda.stream(), cuda.buffer("uint8", 1), cuda.buffer("uint8", 1, { memory = "pinned" })
    local pointers = cuda.buffer("pointer", { old })
    local graph = assert(s:capture(function() assert(k:launch({ count = 1, stream = s }, pointers)) end))
    assert(pointers:write { new } and cuda.synchronize())
  ]]

  it("is waited for by a buffer that its pointers lead to now", function()
    assert.same(
      { { 1 }, { 0 } },
      { test_driver.run(FOLLOWING .. "assert(graph:launch(s)) return new:totable(), old:totable()") }
    )
  end)

  it("is refused once such a buffer is closed", function()
    assert.equal(
      "launch: a buffer of pointers in the graph leads to a closed buffer, from item 1",
      test_driver.run(FOLLOWING .. "new:close() return raised(graph.launch, graph, s)")
    )
  end)

  for _, mistake in ipairs {
    "k:launch({ count = 1 }, x, 1, 1)",
    "k:launch({ count = 1, block = 4096, stream = s }, x, 1, 1)",
    "x:fill(1)",
    "x:write({ 1 }, 1, { stream = s })",
    "x:write(y)",
    "cuda.event():record()",
  } do
    it("is not made if its capture left out " .. mistake, function()
      local failure = test_driver.run(([[
        local k, s = assert(cuda.kernel(SCALE, "scale")), cuda.stream()
        local x, y = cuda.buffer("float", 1), cuda.buffer("float", 1)
        local failed = failure(s:capture(function()
          %s
          assert(x:fill(2, 1, 1, { stream = s }))
        end))
        assert(s:capture(function() x:fill(2, 1, 1, { stream = s }) end))
        return failed
      ]]):format(mistake))
      assert.equal("capture-failed", failure.code)
      assert.matches("^the graph would lack work that failed: .", failure.message)
    end)
  end
end)

describe("a table of contents", function()
  it("is refused if it has more than its list", function()
    for _, message in ipairs {
      test_driver.run [[
      local x, pairs_of = cuda.buffer("int", { 5, 6 }), cuda.buffer("int2", 1)
      local k = assert(cuda.kernel("__global__ void k(int2 v) {}", "k"))
      local messages = {
        raised(x.write, x, { [0] = 9, 1 }), raised(x.write, x, { 1, [4] = 2 }), raised(x.write, x, { first = 1 }),
        raised(pairs_of.write, pairs_of, { { [0] = 9, 1, 2 } }), raised(k.launch, k, { count = 1 }, { [0] = 9, 1, 2 }),
        raised(k.launch, k, { count = { [0] = 9, 1 } }, { 1, 2 }), raised(cuda.buffer, "int", { [0] = 9, 1 }),
      }
      assert(x:totable()[1] == 5 and x:write { 3, n = 1 })
      return (table.unpack or unpack)(messages)
    ]],
    } do
      assert.matches("list", message)
    end
  end)

  it("is read through its metamethods", function()
    assert.same({ { 10, 20, 30 }, { 10, 20, 30, 0 } }, {
      test_driver.run [[
      local tens = setmetatable({}, { __len = function() return 3 end, __index = function(_, i) return 10 * i end })
      local x = cuda.buffer("int", 4)
      assert(x:write(tens))
      return cuda.buffer("int", tens):totable(), x:totable()
    ]],
    })
  end)
end)

describe("a cooperative launch of clusters", function()
  it("is held to the clusters that run at once", function()
    local fitting, refusal = test_driver.run(
      [[
      local k = assert(cuda.kernel("__global__ void k() {}", "k"))
      local function launch(grid) return k:launch { grid = grid, block = 1024, cluster = 8, cooperative = true } end
      return launch(128), failure(launch(136))
    ]],
      { gpus = "NVIDIA H100 PCIe:9.0:81559" }
    )
    assert.same({ true, "launch-limit" }, { fitting, refusal.code })
    assert.matches("the limit is 128", refusal.message)
  end)
end)

describe("relocatable code, where there is no nvJitLink,", function()
  local CODE =
    'local k, message, code = cuda.kernel(SCALE, "scale", { relocatable = true, env = os.getenv "VIRTUAL_ENV" })'

  it("is loaded as PTX", function()
    local launch = ' return assert(k, message):launch({ count = 1 }, cuda.buffer("float", 1), 1, 1)'
    assert.is_true(test_driver.run(CODE .. launch, { nvrtc = needs.toolkit "wheel-11.8" }))
  end)

  it("needs one if the driver cannot read that PTX", function()
    local message =
      test_driver.run(CODE .. " return message", { nvrtc = needs.toolkit "wheel-11.8", cuda = "11040" })
    assert.matches("nvJitLink", message)
  end)
end)
