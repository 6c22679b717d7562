-- A user's folders with real environments, programs and modules in them, for jobs to refer to.
local cuda = require "cudacompat"
local hosts = require "spec.support.hosts"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local job_homes = {}

-- stylua: ignore
local NODES = {
  v01 = { "Tesla V100-SXM2-32GB", "570.124.06" }, a01 = { "NVIDIA A100-SXM4-80GB", "580.65.06" },
  b01 = { "NVIDIA RTX PRO 6000 Blackwell Server Edition", "580.65.06" },
}

local PARTITIONS = [[
PartitionName=gpu Nodes=v01,a01,b01 Default=YES
PartitionName=volta Nodes=v01
PartitionName=ampere Nodes=a01
PartitionName=blackwell Nodes=b01
]]

-- An environment at `prefix` that has the packages of a real one, or none.
function job_homes.environment(prefix, real, is_condas)
  local site = prefix .. "/lib/python3.11/site-packages"
  if real then
    system.link(
      system.output { "sh", "-c", 'echo "$0"/lib/python3*/site-packages', needs.toolkit(real) },
      site
    )
  else
    system.make_folder(site)
  end
  system.write(prefix .. "/bin/python", "\127ELF")
  system.write(prefix .. "/bin/torchrun", "#!" .. prefix .. "/bin/python\n")
  system.write(prefix .. "/bin/activate", "")
  system.write(prefix .. (is_condas and "/conda-meta/history" or "/pyvenv.cfg"), "version = 3.11.2\n")
  return prefix
end

function job_homes.program(path, ...)
  local source =
    system.write(path .. ".cu", "__global__ void k(int *x) { *x = 1; }\nint main() { k<<<1, 1>>>(0); }\n")
  local targets = lists.map({ ... }, function(target)
    return ("-gencode=arch=compute_%d,code=sm_%d"):format(target, target)
  end)
  system.output(lists.join({ needs.toolkit "conda-12.9" .. "/bin/nvcc", source, "-o", path }, targets))
  os.remove(source)
  return path
end

-- The folder is the cluster's, the user's home, and where jobs are submitted from. Its PyTorch, in `venv` and in conda's
-- `old`, has kernels for the V100 and the A100; `app` has some for the A100 alone.
function job_homes.new(settings)
  local home = hosts.cluster(
    ('return { version = 1, inventory = "fleet.json", module_map = "map.json", %s }'):format(settings or "")
  )
  local fleet = cuda.fleet()
  for name, node in pairs(NODES) do
    fleet:merge({ version = 1, gpus = { { name = node[1] } }, driver = { version = node[2] } }, name)
  end
  assert(fleet:save(home .. "/fleet.json"))
  job_homes.environment(home .. "/venv", "env-torch-2.6")
  job_homes.environment(home .. "/plain")
  job_homes.environment(home .. "/conda", nil, true)
  job_homes.environment(home .. "/conda/envs/old", "env-torch-2.6", true)
  job_homes.environment(home .. "/conda/envs/arrays", "env-cupy", true)
  system.link(job_homes.program(home .. "/sw/bin/lmp", 80), home .. "/app")
  local path = 'prepend_path("PATH", "' .. home .. '/%s/bin")'
  local branch = 'prepend_path("MODULEPATH", "' .. home .. '/gcc%d")'
  local env = hosts.modules(home, {
    ["cuda/12.4"] = "",
    ["cuda/13.0"] = "",
    ["ml-env/2026"] = path:format "venv",
    ["miniforge/25"] = path:format "conda",
    ["lammps/2024"] = path:format "sw",
    ["gcc/12"] = branch:format(12),
    ["gcc/14"] = branch:format(14),
  })
  system.write(home .. "/gcc12/solver/1.lua", 'load "cuda/12.4"')
  system.write(home .. "/gcc14/solver/1.lua", 'if not isloaded "cuda/13.0" then load "cuda/13.0" end')
  assert(system.cli({ "policy", "modules", "-o", home .. "/map.json" }, { env = env }).status == 0)
  return home
end

-- What slurm.conf says of that cluster.
function job_homes.nodes(home)
  return system.cli({ "fleet", "features", home .. "/fleet.json" }).out:gsub("\n", " CPUs=8 Gres=gpu:4\n")
    .. PARTITIONS
end

return job_homes
