-- Real compilers take the flags, and put into their output what the plan promised.
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local kernel = 'extern "C" __global__ void k(int *x) { *x = 1; }\n'

-- conda's nvcc looks for its headers in one of two places, depending on how it is run.
local function nvcc_words(root, ...)
  local include = assert(cuda.find("headers", { env = root })).path
  return lists.join({ assert(cuda.find("nvcc", { env = root })).path, "-I" .. include }, ...)
end

local function as_set(names)
  table.sort(names)
  return table.concat(names, " ")
end

-- cuobjdump lists an f cubin under its plain name.
local function promised(plan)
  local function labelled(kind, targets)
    return lists.map(targets, function(target)
      return kind .. target:gsub("f", "")
    end)
  end
  return as_set(lists.join(labelled("ELF", plan.cubin), labelled("PTX", plan.ptx)))
end

-- That of CUDA 12 does not see the suffixes of CUDA 13's cubins.
local function embedded(root, path)
  local found, reader = {}, needs.toolkit(root:find "13%.%d$" and "conda-13.0" or "conda-12.9")
  local listing = system.output { reader .. "/bin/cuobjdump", "-lelf", "-lptx", path }
  for kind, target in listing:gmatch "(%u+) file[^\n]*sm_(%d+a?)" do
    found[#found + 1] = kind .. target
  end
  return as_set(found)
end

local function compiled(root, flags)
  local source = system.write(system.folder() .. "/k.cu", kernel)
  system.output(nvcc_words(root, flags, { "-fatbin", "-w", source, "-o", source .. ".fatbin" }))
  return embedded(root, source .. ".fatbin")
end

for _, name in ipairs {
  "conda-12.9",
  "conda-12.0 #full",
  "conda-12.4 #full",
  "conda-12.8 #full",
  "conda-13.0 #full",
  "wheel-13.5 #full",
} do
  describe("nvcc of " .. name .. " #once", function()
    local function plan_for(options)
      options.env = needs.toolkit(name:match "%S+")
      return cuda.flags(options), options.env
    end

    it("builds the promised code for every capability", function()
      local built = {}
      for _, architecture in ipairs(core.architectures()) do
        local plan, root = plan_for { gpus = { architecture.capability } }
        if plan and not built[promised(plan)] then
          built[promised(plan)] = true
          assert.equal(promised(plan), compiled(root, plan:args()))
        end
      end
      assert.is_true(#maps.sorted_keys(built) >= 12)
    end)

    it("means by all and all-major what the plan does #full", function()
      for _, keyword in ipairs { "all", "all-major" } do
        local plan, root = plan_for { arch = keyword }
        assert.equal(promised(plan), compiled(root, { "-arch=" .. keyword }))
      end
    end)

    it("takes the suffixes, adapted to it", function()
      local list = "9.0a+PTX 10.0 10.0f 10.0a 12.0f+PTX arch=compute_100f,code=sm_103"
      local plan, root = plan_for { arch = list, adapt = true }
      assert.equal(promised(plan), compiled(root, plan:args()))
    end)
  end)
end

describe("the other tools #once", function()
  it("CMake builds the cmake form", function()
    local root, project = needs.toolkit "conda-12.9", system.folder()
    local plan = assert(cuda.flags { arch = "7.0 8.6+PTX compute_89 9.0a", env = root })
    system.write(project .. "/k.cu", kernel)
    system.write(
      project .. "/CMakeLists.txt",
      "cmake_minimum_required(VERSION 3.18)\nproject(k CUDA)\nadd_library(k STATIC k.cu)\n"
    )
    local env = { CUDACXX = root .. "/bin/nvcc", CUDAARCHS = plan:format "cmake" }
    system.output({ needs.program "cmake", "-S", project, "-B", project }, { env = env })
    system.output { needs.program "cmake", "--build", project }
    assert.equal(promised(plan), embedded(root, project .. "/libk.a"))
  end)

  it("clang plans the clang form", function()
    local words = {
      needs.program "clang",
      "-###",
      "-nocudainc",
      "-nocudalib",
      "-c",
      system.write(system.folder() .. "/k.cu", kernel),
    }
    for word in assert(cuda.flags { gpus = { "7.0", "8.6" }, toolkit = "11.5" }):format("clang"):gmatch "%S+" do
      words[#words + 1] = word
    end
    local images = {}
    for image in system.run(words).err:gmatch "profile=([%w_]+)" do
      images[#images + 1] = image
    end
    assert.equal("compute_86 sm_70 sm_86", as_set(images))
  end)
end)

for line in io.lines "spec/toolkits.txt" do
  local name, tier = line:match "^(%a+%-%d+%.%d+) +(%a+) +[cw]"
  if name and (name:find "^conda" or name:find "^wheel") then
    it(
      ("NVRTC of %s takes the nvrtc form for every capability%s"):format(
        name,
        tier == "full" and " #full" or " #once"
      ),
      function()
        local root, program = needs.toolkit(name), system.scratch .. "/try-nvrtc"
        if not system.exists(program) then
          system.output {
            "cc",
            "-isystem",
            needs.headers(),
            system.checkout .. "/spec/support/try_nvrtc.c",
            "-o",
            program,
            "-ldl",
          }
        end
        local nvrtc = assert(cuda.find("nvrtc", { env = root })).path
        local options = lists.unique(lists.filter_map(core.architectures(), function(architecture)
          local plan = cuda.flags { gpus = { architecture.capability }, env = root, format = "nvrtc" }
          return plan and plan:format()
        end))
        assert.is_true(#options >= 8)
        local env = { LD_LIBRARY_PATH = nvrtc:match "^(.*)/" }
        assert.equal("", system.output(lists.join({ program, nvrtc }, options), { env = env }))
      end
    )
  end
end
