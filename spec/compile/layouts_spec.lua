-- The bytes of structs, held against those of a host program that nvcc builds, and against the compilers' own initialisers.
local cuda = require "cudacompat"
local json = require "dkjson"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local random_structs = require "spec.support.random_structs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local COUNT, BATCH = 1050, 50

local HOST = [[
#include <stdio.h>
#include <string.h>
%s
static void show(const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) printf("%%02x", ((const unsigned char *)bytes)[i]);
  printf("\n");
}
int main() {
%s
}
]]

local function draw(seed, with_disputed)
  local structs, prelude = random_structs(seed, with_disputed)(COUNT)
  local function each(pattern)
    return table.concat(lists.map(structs, function(struct)
      return (pattern:gsub("%$(%l+)", struct))
    end))
  end
  return { structs = structs, types = prelude .. each "$code", each = each }
end

local function by_the_host(drawn)
  local folder, toolkit = system.folder(), needs.toolkit "conda-12.9"
  local blocks = drawn.each "{ $name s; memset(&s, 0, sizeof s); $statements show(&s, sizeof s); }\n"
  local source = system.write(folder .. "/host.cu", HOST:format(drawn.types, blocks))
  system.output { toolkit .. "/bin/nvcc", "-w", source, "-o", folder .. "/host", "-cudart=shared" }
  return lists.words(system.output({ folder .. "/host" }, { env = { LD_LIBRARY_PATH = toolkit .. "/lib" } }))
end

-- A struct is left out if the compiler gives its variable another size than its own sizeof; and so are its neighbours if
-- the compiler breaks down on its initialiser.
local function by_initialisers(drawn, options)
  local variables =
    drawn.each "__device__ $name of$name = $initializer; __device__ char size$name[sizeof($name)];\n"
  local lines, texts = {}, {}
  for line in variables:gmatch "[^\n]+" do
    lines[#lines + 1] = line
  end
  for first = 1, COUNT, BATCH do
    local source = drawn.types .. table.concat(lines, "\n", first, first + BATCH - 1)
    texts[#texts + 1] = (cuda.compile(source, options) or {}).ptx
  end
  local ptx = table.concat(texts)
  local expected, sizes = {}, {}
  for name, size in ptx:gmatch " size(S%d+)%[(%d+)%]" do
    sizes[name] = size
  end
  for name, size, values in ptx:gmatch "%.b8 of(S%d+)%[(%d+)%]([^;]*);" do
    local bytes = values:gsub("%D*(%d*)", function(byte)
      return byte ~= "" and ("%02x"):format(tonumber(byte)) or ""
    end)
    expected[name] = sizes[name] == size and bytes .. ("0"):rep(2 * size - #bytes)
  end
  return lists.map(drawn.structs, function(struct)
    return expected[struct.name] or false
  end)
end

local function compare(drawn, expected, options)
  local folder, cases = system.folder(), {}
  for index, struct in ipairs(drawn.structs) do
    cases[#cases + 1] = expected[index] and { struct.name, struct.value, index } or nil
  end
  local source = drawn.types .. drawn.each "__global__ void k$name($name s) {}\n"
  local stored = test_driver.run(
    ([[
    local given = require("dkjson").decode(io.open(%q):read "*a")
    local module, stored = assert(cuda.module(assert(cuda.compile(given.source, given.options)))), {}
    local function hex(buffer)
      return (buffer:tostring():gsub(".", function(byte) return ("%%02x"):format(byte:byte()) end))
    end
    for index, case in ipairs(given.cases) do
      local kernel, type = module:kernel("k" .. case[1]), module:type(case[1])
      -- For a few derived structs, a compiler's code disagrees with its own sizeof. Such a kernel takes no table.
      local size = tonumber(kernel:signature():match "%%d+")
      assert(pcall(kernel.launch, kernel, { count = 1 }, case[2]) == (size == type.size))
      assert(size == type.size or kernel:launch({ count = 1 }, ("?"):rep(size)))
      local buffer = assert(cuda.buffer(type, { case[2] }))
      stored[index] = { hex(buffer), hex(assert(cuda.buffer(buffer:type(), buffer:totable()))) }
    end
    return stored
  ]]):format(
      system.write(folder .. "/given", json.encode { source = source, options = options, cases = cases })
    ),
    { gpus = options.arch == "sm_120" and "NVIDIA GeForce RTX 5090:12.0:32607" or nil }
  )
  local launches, compared = test_driver.launches(), 0
  for at, case in ipairs(cases) do
    local bytes, passed = expected[case[3]], launches[at].arguments
    assert.same({ bytes, bytes }, stored[at], drawn.structs[case[3]].code)
    assert(passed == bytes or passed:gsub("3f", "") == "", drawn.structs[case[3]].code)
    compared = compared + (passed == bytes and 1 or 0)
  end
  return compared
end

local function options_for(toolkit, compiler, arch)
  return { env = needs.toolkit(toolkit), compiler = compiler or "nvrtc", arch = arch or "sm_80" }
end

describe("seeded structs, as arguments, as items and when written back, #once", function()
  local drawn, expected

  for _, row in ipairs {
    { "NVRTC 11.1", "conda-11.1" },
    { "NVRTC 12.4", "wheel-12.4" },
    { "NVRTC 13.0", "wheel-13.0" },
    { "NVRTC 11.8 #full", "wheel-11.8" },
    { "NVRTC 13.5 for Blackwell, which has another optimiser #full", "wheel-13.5", "nvrtc", "sm_120" },
    { "nvcc 12.9 #full", "conda-12.9", "nvcc" },
  } do
    it("have the host's bytes under " .. row[1], function()
      drawn = drawn or draw(20261231)
      expected = expected or by_the_host(drawn)
      assert.is_true(compare(drawn, expected, options_for(row[2], row[3], row[4])) >= 1000)
    end)
  end

  it("have the compiler's own bytes where the host's may differ #full", function()
    local disputed, options = draw(7, true), options_for "wheel-13.0"
    assert.is_true(compare(disputed, by_initialisers(disputed, options), options) >= 700)
  end)
end)

describe("a kernel finds each field of the seeded structs, in an argument and in a buffer, #gpu", function()
  for _, row in ipairs {
    { "under NVRTC", "nvrtc", 20261231 },
    { "under nvcc", "nvcc", 20261231 },
    { "where the host's layout may differ", "nvrtc", 7, "disputed" },
  } do
    it(row[1], function()
      needs.gpu()
      local drawn = draw(row[3], row[4])
      local source = drawn.types
        .. drawn.each [[
          __device__ bool holds(const $name &s) { return $condition; }
          __global__ void k$name(bool *out, $name s, const $name *items) { out[0] = holds(s); out[1] = holds(items[1]); }
        ]]
      local given = json.encode { source = source, compiler = row[2], structs = drawn.structs }
      local wrong, refused = system.lua(
        ([[
        local given = require("dkjson").decode(io.open(%q):read "*a")
        local module, wrong, refused = assert(cuda.module(assert(cuda.compile(given.source, { compiler = given.compiler })))), {}, 0
        for _, struct in ipairs(given.structs) do
          local kernel, type, out = module:kernel("k" .. struct.name), module:type(struct.name), cuda.buffer("bool", 2)
          local items = assert(cuda.buffer(type, { struct.value, struct.value }))
          if pcall(kernel.launch, kernel, { grid = 1, block = 1 }, out, struct.value, items) then
            local found = assert(out:totable())
            wrong[#wrong + 1] = not (found[1] and found[2]) and ("%%s %%s %%s"):format(tostring(found[1]), tostring(found[2]), struct.code) or nil
          else
            refused = refused + 1
          end
        end
        return wrong, refused
      ]]):format(system.write(system.folder() .. "/given", given)),
        { env = needs.gpu_variables() }
      )
      assert.same({}, wrong)
      assert(refused <= 10, refused)
    end)
  end
end)
