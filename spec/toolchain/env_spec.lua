local fixtures = require "spec.support.fixtures"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

describe("env", function()
  local machine

  before_each(function()
    machine = needs.machine()
    for _, version in ipairs { "11.8.89", "12.4.131", "13.0.88" } do
      fixtures.toolkit(machine .. "/usr/local/cuda-" .. version:match "^%d+%.%d+", version)
    end
  end)

  local function env(...)
    return system.json({ "env", ... }, { machine = machine })
  end

  it("takes a toolkit that fits the GPU, the driver and the framework", function()
    assert.same({
      CUDACXX = "/usr/local/cuda-12.4/bin/nvcc",
      CUDAARCHS = "61",
      CUDAToolkit_ROOT = "/usr/local/cuda-12.4",
      CUDA_PATH = "/usr/local/cuda-12.4",
    }, (env("--for", "cmake", "--gpu", "GTX 1060")))
    assert.equal("/usr/local/cuda-13.0", env("--gpu", "H100", "--driver", "580.65").CUDA_HOME)
    assert.equal("/usr/local/cuda-12.4/bin:/usr/bin:/bin", env("--gpu", "H100", "--driver", "550.54").PATH)
    assert.same(
      { CUDA_HOME = "/usr/local/cuda-12.4", TORCH_CUDA_ARCH_LIST = "9.0+PTX" },
      (env("--for", "pytorch", "--gpu", "H100", "--framework", "pytorch=2.6.0+cu124"))
    )
    assert.equal("11.8", env("--for", "r-torch", "--framework", "r-torch=0.13").CUDA)
    assert.same(
      { XLA_FLAGS = "--xla_gpu_cuda_data_dir=/usr/local/cuda-12.4" },
      (env("--for", "xla", "--framework", "jax=0.6.2+cuda12"))
    )
    assert.matches(
      "^/usr/local/cuda%-11.8/",
      env("--for", "onnxruntime", "--framework", "onnxruntime=1.18").LD_LIBRARY_PATH
    )
    assert.equal("/usr/local/cuda-13.0", env("--for", "cupy", "--framework", "cupy-cuda13x=13.6").CUDA_PATH)
    assert.equal("8.6;9.0+PTX", env("--for", "torch7", "--gpu", "8.6", "--gpu", "12.0").TORCH_CUDA_ARCH_LIST)
  end)

  it("keeps the user's own flags, and changes nothing when it is run again", function()
    local words = { "env", "--gpu", "A100", "--driver", "580.65.06", "--for", "nvcc" }
    local flags = '-O3 -arch sm_70 -DNAME="a  b" --generate-code=arch=compute_60,code=sm_60'
    for _ = 1, 2 do
      flags = system.json(words, { machine = machine, env = { NVCCFLAGS = flags } }).NVCCFLAGS
      assert.matches('^%-O3 %-DNAME="a  b" %-gencode[^D]*sm_80[^D]*$', flags)
      assert.not_matches("sm_[67]0", flags)
    end
  end)

  it("keeps the extra indexes that pip has, from a variable or a file #once", function()
    local home, own = system.folder(), "https://a.example/simple https://b.example/simple"
    system.write(home .. "/.config/pip/pip.conf", "[global]\nextra-index-url =\n  " .. own:gsub(" ", "\n  "))
    local words = { "env", "--gpu", "A100", "--driver", "570.26", "--for", "pip" }
    local function extra_indexes(variable)
      local options = { env = { HOME = home, PIP_EXTRA_INDEX_URL = variable } }
      return system.json(words, options).PIP_EXTRA_INDEX_URL
    end
    local ours = " https://download.pytorch.org/whl/cu126"
    assert.equal(own .. ours, extra_indexes(nil))
    assert.equal("https://c.example" .. ours, extra_indexes "https://c.example")
    assert.equal(own .. ours, extra_indexes(own .. " https://download.pytorch.org/whl/nightly/rocm6.4"))
  end)

  it("says why no toolkit fits", function()
    local failure, result = env("--gpu", "GTX 1060", "--toolkit", "/usr/local/cuda-13.0")
    assert.same({ "arch-dropped", 1 }, { failure.code, result.status })
  end)

  it("gives Torch7 on an RTX 2080 with CUDA 9.0 a list that it can build", function()
    fixtures.toolkit(machine .. "/usr/local/cuda-9.0", "9.0.176")
    fixtures.script(machine .. "/usr/local/bin/g++-6", "")
    local variables = system.json(
      { "env", "--for", "torch7", "--gpu", "RTX 2080", "--driver", "410.79" },
      { machine = machine, env = { PATH = "/usr/local/bin:/usr/bin:/bin" } }
    )
    assert.same(
      { "7.0+PTX", "/usr/local/cuda-9.0", "/usr/local/bin/g++-6" },
      { variables.TORCH_CUDA_ARCH_LIST, variables.CUDA_PATH, variables.CXX }
    )
  end)

  it("keeps any path as text, in each shell", function()
    local root =
      fixtures.toolkit(system.folder() .. '/a\'b \\ $(touch hit) `x` "c" \226\128\153;', "12.4.131")
    local function settings(shell)
      return system.cli(lists.join { "env", "--toolkit", root, "--shell", shell }).out
    end
    assert.equal(root, system.output { "sh", "-c", settings "sh" .. 'printf %s "$CUDA_HOME"' })
    assert.equal(
      root,
      system.output { needs.program "fish", "--no-config", "-c", settings "fish" .. 'printf %s "$CUDA_HOME"' }
    )
    assert.matches(
      "/a''b \\ $(touch hit) `x` \"c\" \226\128\153\226\128\153;'\n",
      settings "powershell",
      1,
      true
    )
  end)
end)
