local test_driver = require "spec.support.test_driver"

local run = test_driver.run

describe("a buffer", function()
  it("keeps each type's extremes, as tables and as bytes", function()
    local cases = run [[
      local cases = {}
      for type, values in pairs {
        int8 = { -128, 127 }, uint8 = { 0, 255 }, int16 = { -32768, 32767 }, uint16 = { 1, 65535 },
        int32 = { -2 ^ 31, 2 ^ 31 - 1 }, uint32 = { 1, 2 ^ 32 - 1 }, int64 = { -2 ^ 53, 1 }, uint64 = { 2 ^ 53, 1 },
        half = { 65504, -2 ^ -24 }, float = { 1.5, -2 ^ -149 }, double = { 0.1, -2 }, bool = { true, false },
      } do
        local bytes = assert(cuda.buffer(type, values)):tostring()
        local again = assert(cuda.buffer(type, bytes)):totable()
        assert(#again == 2 and again[1] == values[1] and again[2] == values[2], type)
        cases[type] = bytes:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
      end
      return cases
    ]]
    assert.same({
      int8 = "807f",
      uint8 = "00ff",
      int16 = "0080ff7f",
      uint16 = "0100ffff",
      int32 = "00000080ffffff7f",
      uint32 = "01000000ffffffff",
      int64 = "000000000000e0ff0100000000000000",
      uint64 = "00000000000020000100000000000000",
      half = "ff7b0180",
      float = "0000c03f01000080",
      double = "9a9999999999b93f00000000000000c0",
      bool = "0100",
    }, cases)
  end)

  it("reads back every half as it was, and rounds ties to even", function()
    local same, rounded = run [[
      local bytes = {}
      for bits = 0, 65535 do
        bytes[#bytes + 1] = bits % 32768 <= 0x7c00 and string.char(bits % 256, math.floor(bits / 256)) or nil
      end
      bytes = table.concat(bytes)
      local values = cuda.buffer("half", bytes):totable()
      return cuda.buffer("half", values):tostring() == bytes, cuda.buffer("half", { 2049, 2051, 2049.001 }):totable()
    ]]
    assert.same({ true, { 2048, 2052, 2050 } }, { same, rounded })
  end)

  it("is zeroed when given a length, and may be empty", function()
    assert.same({ { 0, 0, 0 }, {}, "", 0 }, {
      run [[
      local empty = assert(cuda.buffer("float", 0))
      assert(empty:fill(1) and empty:write {})
      return cuda.buffer("int", 3):totable(), empty:totable(), empty:tostring(), #empty:view()
    ]],
    })
  end)

  it("has views, fills and copies that touch only their range", function()
    assert.same({ { 1, 7, 8, 0.5, 0.5, 0.5, 7 }, { 8, 0.5 }, { -2, -2, -2, -2, -2 }, { 3, 3 } }, {
      run(
        [[
      local x = cuda.buffer("double", { 1, 2, 3, 4, 5, 6, 7 })
      assert(x:view(2, 6):view(1, 2):write { 7, 8 })
      assert(x:fill(0.5, 4, 6))
      local shorts, ints = cuda.buffer("int16", 5), cuda.buffer("int32", 2)
      assert(shorts:fill(-2) and ints:fill(3))
      return x:totable(), cuda.buffer("double", x:view(3, 4), { device = 1 }):totable(), shorts:totable(), ints:totable()
    ]],
        { gpus = test_driver.TWO_GPUS }
      ),
    })
  end)

  it("refuses what does not fit, and is then unchanged", function()
    assert.same({
      "the range 0 to 2 is outside the buffer's 1 to 3",
      "the range 2 to 4 is outside the buffer's 1 to 3",
      "the range 3 to 4 is outside the buffer's 1 to 3",
      "element 2 (uint8): 256 is outside the range 0 to 255",
      "cannot fill a buffer of uint8: 1.5 is not a whole number",
      "cannot copy a buffer of float into one of uint8",
      "the two ranges overlap; copy by way of another buffer",
      "cuda.buffer: a string of 3 bytes is no whole number of float",
      "cuda.buffer: element 1 (half): 70000 is too large, and would become infinite",
      { 1, 2, 3 },
    }, {
      run [[
      local x = cuda.buffer("uint8", { 1, 2, 3 })
      return raised(x.view, x, 0, 2), raised(x.totable, x, 2, 4), raised(x.write, x, "ab", 3),
        raised(x.write, x, { 9, 256 }), raised(x.fill, x, 1.5), raised(x.write, x, cuda.buffer("float", 1)),
        raised(x.write, x, x:view(1, 2), 2), raised(cuda.buffer, "float", "abc"),
        raised(cuda.buffer, "half", { 70000 }), x:totable()
    ]],
    })
  end)

  it("is addressed rightly beyond 4 GiB", function()
    assert.same({ 2 ^ 32 + 16, { 0, 5, 6, 9, 0 }, { 0, 0 } }, {
      run [[
      local x = assert(cuda.buffer("uint8", 2 ^ 32 + 16))
      assert(x:view(2 ^ 32 + 1):write { 5, 6 } and x:fill(9, 2 ^ 32 + 3, 2 ^ 32 + 3))
      return #x, x:totable(2 ^ 32, 2 ^ 32 + 4), x:totable(1, 2)
    ]],
    })
  end)

  it("collects garbage when the GPU is full, and says so if that is not enough", function()
    local full = run(
      [[
      collectgarbage "stop"
      for _ = 1, 20 do assert(cuda.buffer("uint8", 3 * 2 ^ 20)) end
      local held = assert(cuda.buffer("uint8", 6 * 2 ^ 20))
      return failure(cuda.buffer("uint8", 3 * 2 ^ 20)), #held
    ]],
      { gpus = "Small:8.6:8" }
    )
    assert.same(
      { code = "out-of-memory", message = "GPU 0 is out of memory: it cannot give 3145728 bytes" },
      full
    )
  end)

  it("closes its views with it, and lives as long as they do", function()
    assert.same({ "attempt to use a closed buffer", { 2 }, "cudacompat.buffer (closed)" }, {
      run [[
      local x, kept = cuda.buffer("int", 4), cuda.buffer("int", { 1, 2 }):view(2, 2)
      local view = x:view(1, 2):view(1, 1)
      x:close() x:close()
      collectgarbage() collectgarbage()
      return raised(view.totable, view), kept:totable(), tostring(view)
    ]],
    })
  end)

  it("wraps a foreign pointer without owning it, after checking it", function()
    local values, long, elsewhere = run(
      [[
      local theirs = cuda.buffer("int", { 1, 2, 3 })
      local wrapped = assert(cuda.buffer("uint32", 2, { pointer = theirs:view(2):pointer(), owner = theirs }))
      assert(type(theirs:pointer()) == "userdata" and wrapped:fill(7))
      wrapped:close()
      return theirs:totable(), failure(cuda.buffer("int", 4, { pointer = theirs:pointer() })),
        failure(cuda.buffer("int", 1, { pointer = theirs:pointer(), device = 1 }))
    ]],
      { gpus = test_driver.TWO_GPUS }
    )
    assert.same({ 1, 7, 7 }, values)
    assert.equal("only 12 of the 16 bytes at that pointer are device memory", long.message)
    assert.equal("that pointer is on GPU 0, and not on GPU 1", elsewhere.message)
  end)

  it("names the reason where there is no such GPU", function()
    assert.equal("no-gpu", run [[return failure(cuda.buffer("int", 1, { device = 3 })).code]])
    assert.equal("no-gpu", run([[return failure(cuda.stream()).code]], { gpus = "" }))
  end)
end)
