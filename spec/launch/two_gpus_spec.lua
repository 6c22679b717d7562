-- Work on one GPU with another's buffers. The test driver runs work as late as it may, so a missing wait shows.
local test_driver = require "spec.support.test_driver"

local PEERS = "NVIDIA H100 PCIe:9.0:81559;NVIDIA H100 PCIe:9.0:81559"

local PRELUDE = [[
local streams = { [0] = cuda.stream(), cuda.stream { device = 1 } }
local function buffer(device, contents, memory)
  return assert(cuda.buffer("int8", contents, { device = device, memory = memory }))
end
]]

local function run(code, gpus, cuda)
  return test_driver.run(PRELUDE .. code, { gpus = gpus or test_driver.TWO_GPUS, cuda = cuda })
end

describe("a copy between two GPUs", function()
  for name, gpus in pairs { peers = PEERS, strangers = test_driver.TWO_GPUS } do
    for side = 0, 1 do
      it(
        ("goes on the stream of GPU %d, in order with the work on both, between %s"):format(side, name),
        function()
          local copied, source = run(
            ([[
          local from, to = buffer(0, 2), buffer(1, 2)
          assert(from:fill(7, 1, 2, { stream = streams[0] }) and to:fill(1, 1, 2, { stream = streams[1] }))
          assert(to:write(from, 1, { stream = streams[%d] }))
          assert(not streams[%d]:done())
          assert(from:fill(9, 1, 1, { stream = streams[0] }) and to:fill(8, 2, 2, { stream = streams[1] }))
          local source = from:totable()
          return to:totable(), source
        ]]):format(side, side),
            gpus
          )
          assert.same({ { 7, 8 }, { 9, 7 } }, { copied, source })
          assert.equal(name == "peers", test_driver.log:find "cuCtxEnablePeerAccess" ~= nil)
        end
      )
    end
  end

  for _, cuda in ipairs { 11000, 13000 } do
    it("outlives the closing of its source, under a driver for CUDA " .. cuda, function()
      assert.same(
        { 1, 2, 3 },
        run(
          [[
        local to = buffer(1, 3)
        for index, memory in ipairs { "device", "pinned", "managed" } do
          local from = buffer(0, { index }, memory)
          assert(to:write(from, index, { stream = streams[1] }))
          from:close()
          buffer(0, 1, "pinned"):close()
          assert(cuda.synchronize { device = 0 })
        end
        return to:totable()
      ]],
          nil,
          cuda
        )
      )
    end)
  end

  it("into pinned memory is waited for by a read", function()
    assert.same(
      { 5 },
      run [[
      local host = buffer(0, 1, "pinned")
      assert(host:write(buffer(1, { 5 }), 1, { stream = streams[1] }))
      return host:totable()
    ]]
    )
  end)

  it("is refused on a stream of a GPU that has neither side, and in a graph", function()
    assert.same({ "write: the stream is on another GPU", "capture-failed" }, {
      run [[
        local from, to, there = buffer(0, 1, "pinned"), buffer(0, 1), buffer(1, 1)
        return raised(to.write, to, from, 1, { stream = streams[1] }),
          failure(streams[1]:capture(function() there:write(to, 1, { stream = streams[1] }) end)).code
      ]],
    })
  end)
end)

describe("a kernel on another GPU", function()
  local function followed(memory, gpus)
    return run(
      ([[
      local follows, target = cuda.kernel("__global__ void follows(char **, char *) {}", "follows", { device = 1 }), buffer(0, 1, %q)
      local pointers, closing = cuda.buffer("pointer", { target }, { device = 1 }), buffer(0, 1, %q)
      assert(follows:launch({ count = 1, stream = streams[1] }, pointers, closing))
      closing:close()
      return target:totable()
    ]]):format(memory, memory),
      gpus
    )
  end

  it("takes pinned and managed buffers", function()
    assert.same({ { 1 }, { 1 } }, { followed "pinned", (followed "managed") })
  end)

  it("takes a GPU's own memory where there is peer access", function()
    assert.same({ 1 }, followed("device", PEERS))
    assert.error_matches(function()
      followed "device"
    end, "the buffer is on GPU 0, and GPU 1 has no peer access to it")
  end)
end)
