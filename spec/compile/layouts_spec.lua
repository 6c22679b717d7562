-- The bytes of structs, held against those of a host program that nvcc builds.
local json = require "dkjson"
local needs = require "spec.support.needs"
local random_structs = require "spec.support.random_structs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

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

local function sample(seed, count, with_disputed)
  local structs, prelude = random_structs(seed, with_disputed)(count)
  local declarations, kernels, blocks, values = { prelude }, {}, {}, {}
  for index, struct in ipairs(structs) do
    declarations[index + 1], values[index] = struct.code, { struct.name, struct.value }
    kernels[index] = ("__global__ void k%s(%s) {}\n"):format(struct.name, struct.name)
    blocks[index] = ("{ %s s; memset(&s, 0, sizeof s); %s show(&s, sizeof s); }"):format(struct.name, struct.statements)
  end
  local folder, nvcc = system.folder(), needs.toolkit "conda-12.9" .. "/bin/nvcc"
  system.write(folder .. "/host.cu", HOST:format(table.concat(declarations), table.concat(blocks, "\n")))
  system.output { nvcc, "-w", "-cudart=none", "-x", "cu", "-c", folder .. "/host.cu", "-o", folder .. "/host.o" }
  system.output { "c++", folder .. "/host.o", "-o", folder .. "/host", needs.toolkit "conda-12.9" .. "/lib/libcudart.so.12", "-Wl,-rpath," .. needs.toolkit "conda-12.9" .. "/lib" }
  local expected = {}
  for line in system.output({ folder .. "/host" }):gmatch "%x+" do
    expected[#expected + 1] = line
  end
  assert.equal(count, #expected)
  return {
    structs = structs,
    expected = expected,
    source = system.write(folder .. "/structs.cu", table.concat(declarations) .. table.concat(kernels)),
    values = system.write(folder .. "/values.json", json.encode(values)),
  }
end

local function compare(drawn, toolkit, compiler, arch)
  local stored = test_driver.run(
    ([[
    local compiled = assert(cuda.compile(io.open(%q):read "*a", { env = %q, compiler = %q, arch = %q }))
    local module, stored = assert(cuda.module(compiled)), {}
    local function hex(buffer)
      return (buffer:tostring():gsub(".", function(byte) return ("%%02x"):format(byte:byte()) end))
    end
    for index, each in ipairs(require("dkjson").decode(io.open(%q):read "*a")) do
      assert(module:kernel("k" .. each[1]):launch({ count = 1 }, each[2]))
      local buffer = assert(cuda.buffer(module:type(each[1]), { each[2] }))
      local again = assert(cuda.buffer(buffer:type(), buffer:totable()))
      stored[index] = { hex(buffer), hex(again) }
    end
    return stored
  ]]):format(drawn.source, needs.toolkit(toolkit), compiler, arch or "sm_80", drawn.values),
    { gpus = arch == "sm_120" and "NVIDIA GeForce RTX 5090:12.0:32607" or nil }
  )
  local launches, wrong = test_driver.launches(), {}
  for index, bytes in ipairs(drawn.expected) do
    if launches[index].arguments ~= bytes or stored[index][1] ~= bytes or stored[index][2] ~= bytes then
      wrong[#wrong + 1] = table.concat({ drawn.structs[index].code .. bytes, launches[index].arguments, stored[index][2] }, "\n")
    end
  end
  assert.equal(0, #wrong, ("%d differ, such as\n%s"):format(#wrong, table.concat(wrong, "\n", 1, math.min(#wrong, 5))))
end

describe("1,000 seeded structs have the host's bytes, as arguments, as items and when written back, #once", function()
  local drawn

  local function under(name, ...)
    local toolkit, compiler, arch = ...
    it("under " .. name, function()
      drawn = drawn or sample(20261231, 1000)
      compare(drawn, toolkit, compiler, arch)
    end)
  end

  under("NVRTC 11.1", "conda-11.1", "nvrtc")
  under("NVRTC 12.4", "wheel-12.4", "nvrtc")
  under("NVRTC 13.0", "wheel-13.0", "nvrtc")
  under("NVRTC 11.8 #full", "wheel-11.8", "nvrtc")
  under("NVRTC 13.0 for Blackwell, which has another optimiser #full", "wheel-13.0", "nvrtc", "sm_120")
  under("NVRTC 13.5 for Blackwell #full", "wheel-13.5", "nvrtc", "sm_120")

  it("under nvcc, also where NVRTC has a layout of its own", function()
    compare(sample(7, 1000, true), "conda-12.9", "nvcc")
  end)
end)
