local fixtures = require "spec.support.fixtures"
local hosts = require "spec.support.hosts"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

describe("Lmod's module command #once", function()
  local folder, module

  before_each(function()
    folder = hosts.cluster()
    for _, name in ipairs { "CUDA/11.4.1", "CUDA/12.4.0", "CUDA/13.0.0", "CUDA/13.2.0", "GCC/13" } do
      system.write(
        ("%s/modules/%s.lua"):format(folder, name),
        name:find "CUDA" and system.read "examples/hosts/modulefile.lua" or ""
      )
    end
    local command = hosts.lmod(folder, [[LmodMessage("the site's own hook")]])
    module = function(line, env)
      return system.run(command(line, env))
    end
  end)

  local on_volta = { SLURM_JOB_ID = "1", SLURMD_NODENAME = "v07", SLURM_JOB_GPUS = "0" }

  it("lets a job with no GPU load any module", function()
    local in_job = { SLURM_JOB_ID = "1", SLURMD_NODENAME = "v07" }
    assert.equal("CUDA/13.0.0\n", module("module load CUDA/13.0.0; echo $LOADEDMODULES", in_job).out)
  end)

  it("lets a job that declares its CUDA unknown load any, and names that way out", function()
    assert.matches("cuda=unknown", module("module load CUDA/13.0.0", on_volta).err)
    local declared =
      { SLURM_JOB_ID = "1", SLURMD_NODENAME = "v07", SLURM_JOB_GPUS = "0", CUDACOMPAT_CUDA = "unknown" }
    assert.equal("CUDA/13.0.0\n", module("module load CUDA/13.0.0; echo $LOADEDMODULES", declared).out)
  end)

  it("goes by a node's real driver, and not the inventory's", function()
    local machine = needs.machine()
    fixtures.card(machine, { id = "20b2", module = "550.54.14", name = "NVIDIA A100-SXM4-80GB" })
    local words, options = hosts.lmod(folder, "")(
      "module load CUDA/13.0.0",
      { SLURM_JOB_ID = "1", SLURMD_NODENAME = "a01", SLURM_JOB_GPUS = "0" }
    )
    assert.equal(0, system.run(words, options).status)
    options.machine = machine
    assert.matches("driver%-too%-old", system.run(words, options).err)
  end)

  it("forgets what it remembered once the policy or the inventory changes", function()
    local function offered()
      return module("module -t avail 2>&1 | grep -o 'CUDA/[0-9.]*[0-9]' | xargs").out
    end
    assert.equal(offered(), offered())
    system.write(
      folder .. "/fleet.json",
      system.read(folder .. "/fleet.json"):gsub("580.65.06", "550.54"):gsub('"13.0"', '"12.4"') .. ""
    )
    assert.equal("CUDA/12.4.0\n", offered())
    system.write(folder .. "/policy.lua", 'return { version = 1, toolkit = "11" }')
    assert.equal("CUDA/11.4.1\n", offered())
  end)

  it("loads other modules when its C module is missing", function()
    local package = folder .. "/SitePackage.lua"
    system.write(package, system.read(package):gsub("\npackage.cpath[^\n]*", "") .. "")
    local result = module "module avail; module load CUDA/12.4.0; module load GCC; echo $LOADEDMODULES"
    assert.equal("GCC/13\n", result.out)
    assert.matches("cudacompat.core", result.err)
  end)

  it("hides what runs in no partition, and in a job what does not run on that node", function()
    assert.equal(
      "CUDA/12.4.0 CUDA/13.0.0 CUDA/13.2.0 GCC/13",
      module("module -t avail 2>&1 | grep '/[0-9][.0-9]*$' | xargs").out:match "CUDA[^\n]*"
    )
    assert.equal("CUDA/12.4.0\n", module("module load CUDA; echo $LOADEDMODULES", on_volta).out)
  end)

  it("refuses it by name, with the reason and a version that can", function()
    local result = module("module load CUDA/13.0.0; echo $? $LOADEDMODULES", on_volta)
    assert.equal("1\n", result.out)
    assert.matches("CUDA 13.0.0 has dropped Tesla V100.*CUDA/12.4.0 can.", (result.err:gsub("%s+", " ")))
    assert.matches("policy.lua:5", module("module load CUDA/11.4.1").err)
  end)

  it("exports the site's lists, takes them back, and runs the site's own hook", function()
    local result =
      module 'module load CUDA/13.0.0; echo "$CUDAARCHS"; module unload CUDA; echo "[$CUDAARCHS]"'
    assert.equal("80;90\n[]\n", result.out)
    assert.matches("the site's own hook", result.err)
  end)

  it("refuses CUDA under a broken policy, and still loads the rest", function()
    system.write(folder .. "/policy.lua", "return {\n version = 1, tolkit = '12' }")
    local result = module "module load CUDA/12.4.0; module load GCC; echo $LOADEDMODULES"
    assert.equal("GCC/13\n", result.out)
    assert.matches("policy.lua:2: unknown key 'tolkit'", (result.err:gsub("%s+", " ")))
  end)
end)
