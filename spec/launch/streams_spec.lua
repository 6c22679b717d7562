-- The test driver runs work only when it is waited for, and aborts if what that uses is gone by then.
local test_driver = require "spec.support.test_driver"

local run = test_driver.run

local function calls(name)
  return select(2, test_driver.log:gsub("\n" .. name .. "\n", ""))
end

describe("work on a stream", function()
  for _, ceiling in ipairs { "13000", "11010" } do
    it("is not waited for until its result is read, under a driver for " .. ceiling, function()
      assert.same({ false, { 1, 7, 7, 4 }, { 1, 7, 7, 4 } }, {
        run(
          [[
        local s, x = cuda.stream { priority = -1 }, cuda.buffer("double", 4, { zeroed = false })
        local pinned, managed = cuda.buffer("double", { 1, 2, 3, 4 }, { memory = "pinned" }), cuda.buffer("double", 4, { memory = "managed" })
        local back = cuda.buffer("double", 4, { memory = "pinned" })
        assert(x:write(pinned, 1, { stream = s }) and x:fill(7, 2, 3, { stream = s }))
        assert(back:write(x, 1, { stream = s }) and managed:write(x, 1, { stream = s }))
        local done = s:done()
        pinned:close() x:close()
        return done, back:totable(), managed:totable()
      ]],
          { cuda = ceiling }
        ),
      })
      assert.matches("priority -1", test_driver.log, 1, true)
    end)
  end

  it("keeps its memory alive, and closing that waits for nothing", function()
    assert.same({ false, false }, {
      run [[
      local k, s, other = assert(cuda.kernel(SCALE, "scale")), cuda.stream(), cuda.stream()
      for _, memory in ipairs { "device", "pinned", "managed" } do
        local x = cuda.buffer("float", 4, { memory = memory })
        assert(k:launch({ count = 4, stream = s }, x, 2, 4) and x:write({ 1 }, 1, { stream = other }))
        x:close()
      end
      return s:done(), other:done()
    ]],
    })
  end)

  it("refuses a stream in the wrong place", function()
    assert.same({ "write: the only option is stream", "fill: the stream is closed" }, {
      run [[
      local x, s = cuda.buffer("int", 1), cuda.stream()
      assert(not pcall(x.write, x, { 1 }, 1, s) and not pcall(x.write, x, { 1 }, s))
      s:close()
      return raised(x.write, x, { 1 }, 1, { steam = s }), raised(x.fill, x, 0, 1, 1, { stream = s })
    ]],
    })
  end)

  it("goes to a host's stream, which is left to the host", function()
    assert.same({ { 5, 5 }, "the stream is closed", "bad-input" }, {
      run(
        [[
      local theirs, x = cuda.stream(), cuda.buffer("int", 2)
      local ours = assert(cuda.stream { pointer = theirs:pointer(), owner = theirs })
      assert(ours:pointer() == theirs:pointer() and x:fill(5, 1, 2, { stream = ours }))
      ours:close()
      assert(theirs:synchronize())
      local again, elsewhere = cuda.stream { pointer = theirs:pointer(), owner = theirs }, failure(cuda.stream { pointer = theirs:pointer(), device = 1 })
      theirs:close()
      return x:totable(), raised(x.fill, x, 0, 1, 1, { stream = again }):sub(7), elsewhere.code
    ]],
        { gpus = test_driver.TWO_GPUS }
      ),
    })
  end)

  it("names the feature that a GPU lacks", function()
    local lack =
      run([[return failure(cuda.buffer("int", 1, { memory = "managed" }))]], { gpus = "GRID T4-8Q:7.5:8192" })
    assert.same(
      { code = "gpu-lacks-feature", message = "GPU 0 has no managed memory here (managed_memory)" },
      lack
    )
  end)
end)

describe("a graph", function()
  it("runs nothing until it is launched, and keeps what it uses", function()
    assert.same({ { 0, 0 }, { 3, 3 }, { 8, 9 } }, {
      run [[
      local s, out, source = cuda.stream(), cuda.buffer("float", 2), cuda.buffer("float", { 3, 3 }, { memory = "pinned" })
      local k, middle = assert(cuda.kernel(SCALE, "scale")), cuda.buffer("float", 2)
      local graph = assert(s:capture(function()
        assert(middle:write(source, 1, { stream = s }) and k:launch({ count = 2, stream = s }, middle, 1, 2))
        assert(out:write(middle, 1, { stream = s }))
      end))
      k:close() middle:close()
      collectgarbage()
      local before = out:totable()
      assert(graph:launch(s))
      local first = out:totable()
      assert(source:write { 8, 9 } and graph:launch())
      graph:close()
      return before, first, out:totable()
    ]],
    })
    assert.equal(2, calls "graph of 3 steps")
  end)

  it("may fork to another stream and join it again", function()
    assert.same({ { 1, 2 }, "capture-failed" }, {
      run [[
      local s, side, x, fork, join = cuda.stream(), cuda.stream(), cuda.buffer("int", 2), cuda.event(), cuda.event()
      local function queue(joins)
        assert(fork:record(s) and side:wait(fork) and x:fill(1, 1, 1, { stream = s }) and x:fill(2, 2, 2, { stream = side }))
        assert(not joins or join:record(side) and s:wait(join))
      end
      assert(assert(s:capture(function() queue(true) end)):launch(s))
      return x:totable(), failure(s:capture(queue)).code
    ]],
    })
  end)

  it("survives collection, an error or a yield during its capture", function()
    assert.same({
      "mine",
      "cuda.stream: a capture cannot yield",
      "capture-failed",
      "capture-failed",
      "capture-failed",
      { 4 },
    }, {
      run [[
      local s, x, codes = cuda.stream(), cuda.buffer("int", 1), {}
      local garbage = { cuda.buffer("int", 9), cuda.stream(), cuda.kernel(SCALE, "scale"), cuda.buffer("int", 1, { memory = "pinned" }) }
      local graph = assert(s:capture(function()
        garbage = nil
        collectgarbage() collectgarbage()
        codes = { failure(x:totable()).code, failure(cuda.buffer("int", 1)).code, failure(s:capture(print)).code }
        assert(x:fill(4, 1, 1, { stream = s }))
      end))
      local erred, yielded = raised(s.capture, s, function() error("mine", 0) end), raised(s.capture, s, coroutine.yield)
      assert(s:capture(function() s:close() end) and graph:launch())
      return erred, yielded, codes[1], codes[2], codes[3], x:totable()
    ]],
    })
  end)
end)
