local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local function cmake(options)
  return (assert(cuda.flags(options)):format "cmake")
end

local function refusal(options)
  local plan, message, code = cuda.flags(options)
  assert.is_nil(plan)
  return code .. ": " .. message
end

describe("flags for GPUs", function()
  for _, case in ipairs {
    { "8.6", "12.4", "86" },
    { "7.5", "9.2", "70", "gets sm_70" },
    { "8.9", "11.7", "86", "gets sm_86" },
    { "10.3", "12.8", "100", "gets sm_100" },
    { "11.0", "12.9", "101", "calls Jetson Thor sm_101" },
    { "10.1", "13.0", "110", "calls Jetson Thor sm_110" },
    { "12.1", "12.8", "120", "gets sm_120" },
    { "8.7", "11.4", "87" },
    { "8.7", "11.1", "86-virtual", "compiles at first start" },
    { "9.0", "11.7", "86-virtual", "compiles at first start" },
    { "12.0", "12.4", "90-virtual", "compiles at first start" },
    { "2.1", "7.5", "20-virtual;21-real" },
    { "9.0a", "12.4", "90-virtual;90a-real" },
    { "12.0 7.5 10.0 8.0 7.5", "12.8", "75-real;80-real;100-real;120" },
  } do
    it(("%s on CUDA %s is %s"):format(case[1], case[2], case[3]), function()
      local gpus = {}
      for gpu in case[1]:gmatch "%S+" do
        gpus[#gpus + 1] = gpu
      end
      local plan = assert(cuda.flags { gpus = gpus, toolkit = case[2] })
      assert.equal(case[3], (plan:format "cmake"))
      assert.matches(case[4] or "^$", table.concat(plan.notes))
    end)
  end

  it("gives an RTX 2080 on CUDA 9.0 what that toolkit can build", function()
    local plan = assert(cuda.flags { gpus = { "RTX 2080" }, toolkit = "9.0" })
    assert.equal("7.0+PTX", plan:format "torch")
    assert.same(
      { "-gencode=arch=compute_70,code=sm_70", "-gencode=arch=compute_70,code=compute_70" },
      plan:args()
    )
  end)

  it("names the toolkits for a GPU that was dropped", function()
    assert.matches(
      "^arch%-dropped: .*last toolkit for it is CUDA 12.9",
      refusal { gpus = { "GTX 1060" }, toolkit = "13.0" }
    )
    assert.matches("covered by CUDA 12.8 to 12.9", refusal { gpus = { "6.1", "12.0" }, toolkit = "13.0" })
    assert.matches("No toolkit has cubins for all", refusal { gpus = { "3.5", "12.0" }, toolkit = "12.8" })
  end)

  it("refuses PTX alone that the driver cannot read", function()
    assert.matches("^ptx%-too%-new", refusal { gpus = { "12.0" }, toolkit = "12.4", driver = "535.54" })
    assert.equal("90-virtual", cmake { gpus = { "12.0" }, toolkit = "12.6", driver = "12.5" }) -- one PTX version
    assert.equal("86", cmake { gpus = { "8.6" }, toolkit = "12.8", driver = "535.54" })
  end)

  it("does not guess at a toolkit that it does not know", function()
    assert.matches("^unknown", refusal { gpus = { "8.6" }, toolkit = "14.0" })
    assert.matches("^bad%-input.*give its minor", refusal { gpus = { "8.6" }, toolkit = "12" })
    assert.matches("^bad%-input.*no CUDA 12.7", refusal { gpus = { "8.6" }, toolkit = "12.7" })
  end)
end)

describe("a list of architectures", function()
  for _, case in ipairs {
    { "7.0;8.6+PTX", "70-real;86" },
    { " '7.0, 8.6 + ptx' ; ", "70-real;86" },
    { "\226\128\1567.0\194\1608.6+PTX\226\128\157\r\n", "70-real;86" },
    { "70-real;86", "70-real;86" },
    { "SM_70 sm86 Compute_86", "70-real;86" },
    { "-gencode arch=compute_70,code=sm_70 -gencode=arch=compute_86,code=[sm_86,compute_86]", "70-real;86" },
    { '--generate-code code="sm_86,compute_86",arch=compute_86', "86" },
    { "-arch=sm_90a", "90-virtual;90a" },
    { "sm_70,compute_86", "70-real;86", "tensorflow" },
    { "7.5,10.0", "75-real;100", "tensorflow" },
    { "70 86", "70-real;86-real", "torch" },
    { "7.0;8.6", "70;86", "cmake" },
    { "Pascal;ampere", "60-real;61;80-real;86" },
    { "Ampere+Tegra", "87-real" },
    { "120;100;90", "90;100;120" },
    { "100-real;100f-real", "100f-real" },
    { "11.0a", "101a-real" },
    { "all-major", "50-real;60-real;70-real;80-real;90-real;100-real;120" },
  } do
    it(("%s is %s"):format(case[1]:gsub("[^ -~]", ""), case[2]), function()
      assert.equal(case[2], cmake { arch = case[1], from = case[3], toolkit = "12.9" })
    end)
  end

  for list, problem in pairs {
    ["9"] = "arch%-list%-invalid.*ambiguous",
    ["12"] = "arch%-list%-invalid.*ambiguous",
    ["8.6.1"] = "arch%-list%-invalid",
    ["8.2"] = "arch%-list%-invalid.*no sm_82",
    ["8.6a"] = "arch%-list%-invalid.*suffix",
    ["lto_80"] = "arch%-list%-invalid.*linker",
    [";"] = "arch%-list%-invalid.*empty",
    ["arch=compute_90,code=sm_80"] = "arch%-list%-invalid.*cannot be compiled from",
    ["3.5"] = "arch%-dropped.*CUDA 11.8",
    ["12.0"] = "arch%-too%-new.*CUDA 12.8",
    [("8.6;"):rep(5000)] = "arch%-list%-invalid.*limit",
  } do
    it(("%s is refused"):format(list:sub(1, 30)), function()
      assert.matches(problem, refusal { arch = list, toolkit = "12.4" })
    end)
  end

  it("is lowered or thinned on request, with notes", function()
    local plan = assert(cuda.flags { arch = "3.5;8.6;12.0", toolkit = "12.4", adapt = true })
    assert.equal("86-real;90-virtual", plan:format "cmake")
    assert.matches("sm_35 .*left out.*sm_120 .*lowered to compute_90", table.concat(plan.notes))
  end)

  it("has to cover the GPUs named beside it", function()
    assert.matches("^no%-kernel%-image", refusal { arch = "8.6", gpus = { "T4" }, toolkit = "12.4" })
  end)
end)

describe("a format", function()
  local plan = assert(cuda.flags { gpus = { "7.0", "8.0" }, toolkit = "12.4" })

  for format, text in pairs {
    cmake = "70-real;80",
    torch = "7.0;8.0+PTX",
    tensorflow = "sm_70,compute_80",
    cupy = "arch=compute_70,code=sm_70;arch=compute_80,code=sm_80;arch=compute_80,code=compute_80",
    clang = "--cuda-gpu-arch=sm_70 --cuda-gpu-arch=sm_80 --no-cuda-include-ptx=all --cuda-include-ptx=sm_80",
  } do
    it(format .. " says all of a plain plan", function()
      assert.same({ text }, { plan:format(format) })
    end)
  end

  it("says what it loses", function()
    local text, lost = plan:format "nvrtc"
    assert.equal("--gpu-architecture=compute_70", text)
    assert.matches("takes one target", lost)
    text, lost = assert(cuda.flags { arch = "90-virtual;100f-real", toolkit = "12.9" }):format "torch"
    assert.equal("9.0+PTX;10.0", text)
    assert.matches("without the family's features.*cannot stand alone", lost)
  end)
end)

describe("a GPU's name", function()
  for name, capability in pairs {
    ["NVIDIA GeForce RTX 3090"] = "86",
    ["rtx3090"] = "86",
    ["A100-SXM4-80GB"] = "80",
    ["NVIDIA A100 80GB PCIe MIG 1g.10gb"] = "80",
    ["Tesla T4"] = "75",
    ["NVIDIA A100D-80C"] = "80",
    ["GRID T4-16Q"] = "75",
    ["TITAN V"] = "70",
    ["h100"] = "90",
    ["Jetson Orin"] = "87",
    ["GeForce RTX 208..."] = "75",
    ["NVIDIA RTX 6000 Ada Generation"] = "89",
    ["Quadro RTX 6000"] = "75",
    ["GeForce GTX 1060 with Max-Q Design"] = "61",
    ["sm_86"] = "86",
  } do
    it(name .. " is " .. capability, function()
      assert.equal(capability, cmake { gpus = { name }, toolkit = "12.4" })
    end)
  end

  it("may be that of a Blackwell vGPU", function()
    for _, profile in ipairs { "DC-48Q", "DC-4-96Q" } do
      assert.equal("120", cmake { gpus = { "NVIDIA RTX Pro 6000 Blackwell " .. profile }, toolkit = "12.9" })
    end
  end)

  it("is never guessed", function()
    assert.matches("could be .*%(8.6%)", refusal { gpus = { "NVIDIA GeForce RTX ..." }, toolkit = "12.4" })
    assert.matches("could be .*%(%d%.%d%) or", refusal { gpus = { "GeForce GT 730" }, toolkit = "11.0" })
    assert.matches("did you mean.*RTX 3090", refusal { gpus = { "RTX 3009" }, toolkit = "12.4" })
  end)

  it("in the table resolves to its own capability, or is ambiguous", function()
    local gpu_names = require "cudacompat.model.gpu_names"
    for _, model in ipairs(require("cudacompat.model.gpu_models").list()) do
      local gpu, problem = gpu_names.resolve(model.name)
      assert(gpu and gpu.capability == model.capability or problem and problem:find "could be", model.name)
    end
  end)
end)

describe("the flags command", function()
  local function flags(words, env)
    table.insert(words, 1, "flags")
    return system.cli(words, { env = env, machine = needs.machine() })
  end

  it("takes this machine's GPUs and driver", function()
    local env = needs.driver { gpus = "A:7.5:1024;B:12.0:1024", cuda = "12020" }
    assert.equal("7.5;12.0+PTX\n", flags({ "--toolkit", "12.8", "--format", "torch" }, env).out)
    local result = flags({ "--toolkit", "12.4", "--json" }, env)
    assert.same({ 1, "ptx-too-new" }, { result.status, result.out:match '"code":"(.-)"' })
  end)

  it("gives all-major where there is no GPU, but refuses native", function()
    local result = flags { "--toolkit", "13.0", "--format", "cmake" }
    assert.equal("75-real;80-real;90-real;100-real;110-real;120\n", result.out)
    assert.matches("all%-major", result.err)
    result = flags { "--toolkit", "13.0", "--arch", "native" }
    assert.same({ 1, "" }, { result.status, result.out })
  end)

  it("reads each variable in its own dialect, unless a GPU is named", function()
    local result = flags({ "--toolkit", "12.4", "--format", "cmake" }, { TORCH_CUDA_ARCH_LIST = "8.0 8.6" })
    assert.same(
      { "80-real;86-real\n", "cudacompat: the list is from TORCH_CUDA_ARCH_LIST\n" },
      { result.out, result.err }
    )
    local env = { CUDAARCHS = "80", TORCH_CUDA_ARCH_LIST = "7.0" }
    assert.equal("80\n", flags({ "--toolkit", "12.4", "--format", "cmake" }, env).out)
    assert.equal("75\n", flags({ "--toolkit", "12.4", "--format", "cmake", "--gpu", "t4" }, env).out)
  end)

  it("is for the nvcc that the format's tool would run", function()
    local old, new =
      fixtures.toolkit(system.folder(), "11.7.99"), fixtures.toolkit(system.folder(), "12.4.131")
    local env = { CUDA_HOME = old, PATH = new .. "/bin:/usr/bin" }
    assert.equal("8.6+PTX\n", flags({ "--gpu", "8.9", "--format", "torch" }, env).out)
    assert.matches("code=sm_89", flags({ "--gpu", "8.9" }, env).out)
  end)

  it("loads no CUDA library for a named GPU", function()
    local env = needs.driver { log = system.folder() .. "/log" }
    assert.equal(0, flags({ "--gpu", "8.6", "--toolkit", "12.4" }, env).status)
    assert.is_false(system.exists(env.TEST_DRIVER_LOG))
  end)
end)
