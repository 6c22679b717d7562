-- What cudacompat says of a program, held against what a real GPU does with it.
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local PROGRAM = [[
#include <stdio.h>
__global__ void answer(int *x) { *x = 42; }
int main() {
  int *x, result = 0;
  cudaError_t error = cudaMalloc(&x, sizeof *x);
  if (!error) answer<<<1, 1>>>(x), error = cudaGetLastError();
  if (!error) error = cudaMemcpy(&result, x, sizeof *x, cudaMemcpyDeviceToHost);
  if (error) fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
  return result != 42;
}
]]

describe("on a GPU #gpu", function()
  local function here(more)
    return { env = maps.merged(needs.gpu_variables(), more) }
  end

  local function build(flags)
    needs.gpu()
    local folder = system.folder()
    local words =
      { needs.program "nvcc", system.write(folder .. "/answer.cu", PROGRAM), "-o", folder .. "/answer" }
    return system.run(lists.join(words, flags), here()).status == 0 and folder .. "/answer"
  end

  local function observed(program)
    return system.run({ program }, here { CUDA_DISABLE_PTX_JIT = "1", CUDA_CACHE_DISABLE = "1" }).status == 0
        and "native"
      or system.run({ program }, here()).status == 0 and "jit-only"
      or "no-kernel-image"
  end

  it("inspect says how a program runs, for each target that nvcc has", function()
    local said, seen = {}, {}
    for number in system.output({ needs.program "nvcc", "--list-gpu-code" }, here()):gmatch "sm_(%d+)" do
      for _, target in ipairs { number, number .. "a", number .. "f" } do
        for _, code in ipairs { "sm_" .. target, "compute_" .. target } do
          local program = build { ("-gencode=arch=compute_%s,code=%s"):format(target, code) }
          if program then -- only some numbers take a suffix
            said[code] = system.json({ "inspect", program }, here()).files[1].gpus[1].status
            seen[code] = observed(program)
          end
        end
      end
    end
    assert.truthy(next(seen))
    assert.same(seen, said)
  end)

  it("flags gives a program that needs no compiling at its start", function()
    assert.equal("native", observed(assert(build(lists.words(system.cli({ "flags" }, here()).out)))))
  end)

  it("run names the program that has no kernel for the GPU", function()
    local other = needs.gpu()[1].capability:find "^7" and "80" or "75"
    local program = assert(build { ("-gencode=arch=compute_%s,code=sm_%s"):format(other, other) })
    local result = system.cli({ "run", "--", program }, here())
    assert.equal(1, result.status)
    assert.matches("error: [^\n]*answer[^\n]*%[no%-kernel%-image%]", result.err)
  end)
end)
