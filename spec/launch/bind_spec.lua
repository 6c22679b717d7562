local test_driver = require "spec.support.test_driver"

local function run(code)
  return test_driver.run('local scale, x = cuda.kernel(SCALE, "scale"), cuda.buffer("float", 4)\n' .. code)
end

describe("a bound launch", function()
  it("is the ordinary one, with the values that it was given", function()
    run [[
      local options = { count = 100, stream = cuda.stream() }
      local step = assert(scale:bind(options, x, 0.5, 4))
      assert(scale:launch(options, x, 0.5, 4) and step())
      options.count, options.stream = 1, nil
      assert(scale:launch(options, x, 9, 1))
      scale, x = nil, nil
      collectgarbage()
      assert(step())
    ]]
    local launches = test_driver.launches()
    assert.same({ launches[1], launches[1] }, { launches[2], launches[4] })
    assert.not_same(launches[1], launches[3])
  end)

  it("is checked when it is made, which launches nothing", function()
    local mistake, limit = run [[
      assert(scale:bind({ count = 1 }, x, 1, 1))
      return raised(scale.bind, scale, { count = 1 }, x, 1, 1.5), failure(scale:bind({ grid = 1, block = 2048 }, x, 1, 1)).code
    ]]
    assert.same(
      { "scale: argument 3 (int32): 1.5 is not a whole number", "launch-limit" },
      { mistake, limit }
    )
    assert.same({}, test_driver.launches())
  end)

  it("raises once its buffer, its stream or its kernel is closed", function()
    assert.same({
      "scale: a bound launch takes no arguments",
      "scale: a bound argument: the buffer is closed",
      "scale: the stream is closed",
      "scale: the kernel is closed",
    }, {
      run [[
        local stream = cuda.stream()
        local step = scale:bind({ count = 1, stream = stream }, x:view(2, 3), 1, 1)
        local function after_closing(handle)
          handle:close()
          return raised(step)
        end
        assert(step())
        return raised(step, x), after_closing(x), after_closing(stream), after_closing(scale)
      ]],
    })
    assert.equal(1, #test_driver.launches())
  end)

  it("follows the pointers that a buffer holds at each launch, and joins a graph", function()
    assert.same({ { 1 }, "follows: a bound argument: pointer 1: the buffer is closed" }, {
      run [[
        local follows, stream = cuda.kernel("__global__ void follows(char **) {}", "follows"), cuda.stream()
        local pointers, late = cuda.buffer("pointer", 1), cuda.buffer("int8", 1)
        local step = follows:bind({ count = 1, stream = stream }, pointers)
        local scaled = scale:bind({ count = 1, stream = stream }, x, 1, 1)
        local graph = assert(stream:capture(scaled))
        x:close()
        assert(pointers:write { late } and step() and graph:launch(stream))
        local written = late:totable()
        late:close()
        return written, raised(step)
      ]],
    })
  end)
end)
