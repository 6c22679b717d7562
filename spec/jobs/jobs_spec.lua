-- Which CUDA a job's script is certain to use, and what a site's modules bring.
local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local hosts = require "spec.support.hosts"
local jobs = require "cudacompat.jobs.jobs"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local module_maps = require "cudacompat.jobs.module_maps"
local policies = require "cudacompat.policy.policies"
local scripts = require "spec.support.scripts"
local system = require "spec.support.system"

local policy = policies.load { "spec/formats/policy-1.lua" }

local function used(script, map, comment)
  local uses = jobs.uses({ script = script, comment = comment }, module_maps.new(policy, map))
  return table.concat(lists.map(uses, require("cudacompat.jobs.uses").text), " ")
end

describe("a job's script", function()
  local NEW = "module load CUDA/13.0\n"
  -- stylua: ignore
  for script, expected in pairs {
    ["ml GCC CUDA/13.0.0"] = "cuda=13.0.0",
    ["module -q --ignore_cache load CUDA/13.0.0; srun -n 2 ./app"] = "cuda=13.0.0",
    ["ml -CUDA/12.4.0 CUDA/13.0.0; app"] = "cuda=13.0.0",
    ["(module try-load 'system/CUDA/13.0'; ./x)"] = "cuda=13.0",
    ["module swap CUDA/12.4 cuda/13; app"] = "cuda=13",
    ["source ~/.bashrc; V=13.0; module load CUDA/$V || exit 1; cd $HOME || exit; $EXE"] = "cuda=13.0",
    ["use() { module load CUDA/$1; }; use 13.0; for f in *.in; do app $f; done"] = "cuda=13.0",
    ["cd /x && module purge && module load CUDA/13.0 && app"] = "cuda=13.0",
    ["if a; then ml CUDA/13.0; else ml GCC/1 CUDA/13.0; fi; app"] = "cuda=13.0",
    [NEW .. "while read line; do app; done <list"] = "cuda=13.0",
    [NEW .. "set -eu; app; module swap CUDA CUDA/12.4; app"] = "cuda=13.0 cuda=12.4",
    [NEW .. "app; module swap CUDA CUDA/12.4; app"] = "",
    ["ml CUDA/12.4; app; module swap CUDA CUDA/13.0; analyse; ml GCC; plot"] = "",
    ["alias old='module swap CUDA CUDA/12.4'\n" .. NEW .. "old\napp"] = "",
    [NEW .. "app; module purge; python plot.py"] = "cuda=13.0",
    [NEW .. "set -e; md5sum in; gmx --version; python3 -c 'print(1)'; ml CUDA/12.4; app"] = "cuda=12.4",
    ['ALL=(GCC/13 "CUDA/13.0"); module load "${ALL[@]}"; app'] = "cuda=13.0",
    [NEW .. "set -e; app || { module load CUDA/12.4; app; }"] = "",
    [NEW .. "if ! app --test; then ml CUDA/12.4; fi; app"] = "",
    ["set -e; for v in 13.0 12.4; do ml CUDA/$v; app && break; done"] = "",
    [NEW .. 'RUN="apptainer exec $IMAGE"; srun -n 1 $RUN app'] = "",
    [NEW .. 'run=(apptainer exec a.sif); timeout -s USR1 4h "${run[@]}"'] = "",
    [NEW .. "chmod +x ./stage; ./stage"] = "",
    [NEW .. "nvcc -V; srun nvidia-smi; ml CUDA/12.4; app"] = "cuda=12.4",
    [NEW .. "app\nif ("] = "cuda=13.0",
    [NEW .. "ml CUDAcompat/13.0; app"] = "cuda=13.0,compat=1",
    [NEW .. "ml cudnn/v8.9-cuda-12.X; app"] = "cuda=13.0",
    ["ml GROMACS/2025-CUDA-13.0.0; app"] = "cuda=13.0.0",
    [NEW .. "ml cuDNN/8.9-CUDA-12.1.1; app"] = "cuda=12.1.1",
    ["ml PyTorch/2.8.0; app"] = "framework=pytorch=2.8.0,soft=1",
    ["ml cudatoolkit/24.5_12.4; app"] = "cuda=12.4",
    ["ml cuda-13.0.0-gcc-12.2.0-zzzzzzz; app"] = "cuda=13.0.0",
    ["#CUDACOMPAT framework=jax\n#CUDACOMPAT cuda=13.0\nml CUDA/12.4"] = "cuda=13.0,framework=jax",
    ["ml PyTorch/1.13.1-foss-2022a amber/22-cuda-7abcdef cudatoolkit/23.9; app"] = "",
    ["module show CUDA/13.0; ml av CUDA/13.0; echo module load CUDA/13.0; ml CUDA/$V; app"] = "",
    ["module load CUDA/12.4 || module load CUDA/13.0; app"] = "",
    ["module is-avail CUDA/13.0 && module load CUDA/13.0; app"] = "",
    ["cat <<E\n#CUDACOMPAT cuda=13.0\nE\napp"] = "",
    ["#!/usr/bin/env python\nmodule load CUDA/13.0"] = "",
    ["exit 0\n" .. NEW .. "app"] = "",
    [NEW .. "module load CUDA; app"] = "",
    [NEW .. "module load cudatoolkit/12.4; app"] = "",
    [NEW .. ". ./settings; app"] = "",
    [NEW .. "conda activate torch; python train.py"] = "",
    [NEW .. "export CUDA_HOME=/opt/cuda-12.4; app"] = "",
    [NEW .. "srun apptainer exec --nv old.sif app"] = "",
    [NEW .. "srun bash -c 'ml CUDA/12.4; app'; ./stage.sh"] = "",
    [NEW .. "make -j"] = "",
    ["source venv/bin/activate\n" .. NEW .. "python t.py; train"] = "",
    ["source ~/.bashrc\n" .. NEW .. "srun -n 2 python3.11 t.py"] = "",
    [NEW .. "$HOME/venv/bin/python t.py"] = "",
    [NEW .. "pip install torch; python t.py"] = "",
    [NEW .. "python3 -m venv v; source v/bin/activate; app"] = "",
    [NEW .. "singularity_wrapper exec app"] = "",
    ["source venv/bin/activate\n" .. NEW .. "./app"] = "cuda=13.0",
    [NEW .. "/usr/bin/time -v srun -n 2 apptainer run --nv a.sif; ./b.sif"] = "",
    [NEW .. "/usr/bin/time -v app"] = "cuda=13.0",
    [NEW .. "app --gpu || { echo slowly; app --cpu; }"] = "",
    [NEW .. "if ! app --gpu; then app --cpu; fi"] = "",
    [NEW .. "app || echo failed"] = "cuda=13.0",
    [NEW .. "if [ -f in ]; then app; else other; fi"] = "cuda=13.0",
    [NEW .. ("("):rep(100) .. "app"] = "",
    ["f() { f; f; }; f; " .. NEW .. "app"] = "",
    [("echo filler\n"):rep(30000) .. NEW .. "app"] = "",
  } do
    it(("uses '%s' with %s"):format(expected, script:sub(1, 90)), function()
      assert.equal(expected, used(script))
    end)
  end

  it("is read with the programs that a policy names", function()
    local text =
      'return { version = 1, programs = { ["run-image"] = "unrelated", docker = "work", site_run = "launcher" } }'
    local modules = module_maps.new(policies.load { system.write(system.folder() .. "/policy.lua", text) })
    for command, is_work in pairs {
      ["run-image x"] = false,
      ["docker x"] = true,
      ["site_run hostname"] = false,
    } do
      local script = NEW .. command .. "\nmodule purge\n./app"
      assert.equal(is_work, jobs.uses({ script = script }, modules)[1] ~= nil, command)
      assert.equal(not is_work, used(script) ~= "", command)
    end
  end)

  it("is outranked by settings at the start of its comment, and not by prose", function()
    local function with(comment)
      return used(NEW, nil, comment)
    end
    assert.same({ "cuda=12.4", "cuda=12.4", "cuda=13.0", "cuda=13.0", "" }, {
      with "cuda=12.4 is old",
      with "project=x,cuda=12.4",
      with "retry, cuda=12.4 failed",
      with "framework=lightning",
      with "cuda=unknown",
    })
  end)

  it("is never certain of what bash does not do #once", function()
    local random, certain, fixed =
      require "spec.support.random"(tonumber(os.getenv "CUDACOMPAT_SEED" or "16")), 0, 0
    for _ = 1, tonumber(os.getenv "CUDACOMPAT_TRIALS" or "150") do
      local script = scripts.generate(random)
      local runs, uses = scripts.run(script), used(script)
      for version in uses:gmatch "cuda=(%S+)" do
        for _, seen in ipairs(runs) do
          assert(
            seen:find(" " .. version .. " ", 1, true),
            ("bash saw%sand not %s in\n%s"):format(seen, version, script)
          )
        end
      end
      local is_fixed = #runs == 8 and #lists.unique(runs) == 1 and runs[1]:find "%d"
      certain, fixed = certain + (is_fixed and uses ~= "" and 1 or 0), fixed + (is_fixed and 1 or 0)
    end
    assert(certain >= 0.7 * fixed and fixed > 0, ("it is certain of only %d in %d"):format(certain, fixed))
  end)
end)

describe("a map of modules of version 1", function()
  it("opens whole", function()
    local folder =
      hosts.cluster 'return { version = 1, inventory = "fleet.json", module_map = "map.json", partitions = { volta = { nodes = "v[01-40]" } } }'
    system.write(folder .. "/map.json", system.read "spec/formats/modules-1.json")
    local site = assert(require("cudacompat").policy(folder .. "/policy.lua"))
    for names, is_denied in pairs {
      CUDA = false,
      newest = true,
      suite = true,
      ["gpu-sdk"] = false,
      sdk = true,
    } do
      local script = ("#!/bin/sh\n#SBATCH -p volta --gres=gpu:1\nmodule load %s\n./app\n"):format(names)
      assert.equal(is_denied, assert(site:evaluate(nil, { script = script })).action == "deny", names)
    end
  end)
end)

describe("a map of modules #once", function()
  local folder, env, map

  local function make()
    local result = system.cli({ "policy", "modules", "-o", folder .. "/map.json" }, { env = env })
    assert.equal(0, result.status, result.err)
    return json.decode(system.read(folder .. "/map.json"))
  end

  lazy_setup(function()
    folder = hosts.cluster 'return { version = 1, inventory = "fleet.json", module_map = "map.json" }'
    fixtures.toolkit(folder .. "/opt/gpu", "13.0.88")
    for name, versions in pairs { one = { "13.0" }, both = { "12.9", "13.0" } } do
      for _, version in ipairs(versions) do
        fixtures.toolkit(("%s/%s/Linux_x86_64/25.9/cuda/%s"):format(folder, name, version), version .. ".88")
      end
      system.make_folder(("%s/%s/Linux_x86_64/25.9/compilers/bin"):format(folder, name))
    end
    env = hosts.modules(folder, {
      ["CUDA/.modulerc"] = 'module_version("CUDA/12.4.0", "default")\nmodule_version("CUDA/13.0.0", "fresh")',
      [".modulerc"] = 'module_alias("newest", "CUDA/13.0.0")',
      ["CUDA/12.4.0"] = "",
      ["CUDA/13.0.0"] = "",
      ["gpu-sdk/new"] = ('prepend_path("PATH", "%s/opt/gpu/bin")'):format(folder),
      ["sdk/one"] = ('setenv("NVHPC_ROOT", "%s/one/Linux_x86_64/25.9")'):format(folder),
      ["sdk/both"] = ('setenv("NVHPC_ROOT", "%s/both/Linux_x86_64/25.9")'):format(folder),
      ["amber/24"] = "#%Module\nmodule load CUDA/13.0.0\n",
      ["suite/1"] = 'depends_on "amber/24"',
      ["broken/1"] = "oops()",
      ["moody/1"] = 'load(os.getenv "SLURM_JOB_PARTITION" and "CUDA/12.4.0" or "CUDA/13.0.0")',
      ["Python/3"] = "",
    })
    map = make()
  end)

  for names, expected in pairs {
    ["CUDA"] = "cuda=12.4.0",
    ["newest Python"] = "cuda=13.0.0",
    ["CUDA/fresh"] = "cuda=13.0.0",
    ["gpu-sdk"] = "cuda=13.0.88",
    ["sdk/one"] = "cuda=13.0.88",
    ["CUDA/12.4.0 suite"] = "cuda=13.0.0",
    ["sdk/both"] = "",
    ["moody"] = "",
    ["CUDA/13.0.0 mine/1"] = "",
    ["suite; module unload suite"] = "",
  } do
    it(("gives '%s' for module load %s"):format(expected, names), function()
      assert.equal(expected, used("module load " .. names .. "; app", map))
    end)
  end

  it("keeps the site's corrections, which outrank it", function()
    map.corrections = { ["sdk/both"] = { toolkit = "12.9" }, ["gpu-sdk/new"] = {} }
    map.checked_by = "operations"
    system.write(folder .. "/map.json", json.encode(map))
    local again = make()
    assert.equal("operations", again.checked_by)
    assert.same({ "cuda=12.9", "" }, { used("ml sdk/both; app", again), used("ml gpu-sdk; app", again) })
  end)

  it("serves evaluate, test cases and fleet change", function()
    local path = folder .. "/policy.lua"
    local script = system.write(
      folder .. "/job.sh",
      "\239\187\191#!/bin/sh\r\n#SBATCH --gres gpu:v100:1 # one\r\nml suite\r\napp\r\n"
    )
    local result = system.cli { "policy", "evaluate", path, "--script", script }
    assert.same(
      { 1, "line 3 of the script: ml suite, for the work on line 4" },
      { result.status, result.out:match "line[^\n]*" }
    )
    assert.equal("deny", cuda.policy(path):evaluate(nil, { module = "amber", nodes = "v01" }).action)
    local inherited =
      cuda.policy(path):evaluate(nil, { script = "app\n", loaded = "CUDA/13.0.0", gres = "gpu:v100" })
    assert.same({ "warn", "arch-dropped" }, { inherited.action, inherited.reasons[2].code })
    local cases = 'return { version = 1, cases = { { request = { script = "job.sh" }, expect = "deny" } } }'
    assert.is_true(cuda.policy(path):test(system.write(folder .. "/cases.lua", cases))[1].passed)
    assert.matches(
      "a%[01%-16%]: broken[^\n]*CUDA 13.0",
      system.cli({ "fleet", "change", "--driver", "570.26", "--policy", path }).out
    )
  end)

  it("does not overwrite what is no map", function()
    assert.equal(2, system.cli({ "policy", "modules", "-o", folder .. "/fleet.json" }, { env = env }).status)
  end)
end)
