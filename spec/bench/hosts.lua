local bench = require "spec.bench.bench"
local hosts = require "spec.support.hosts"
local job_homes = require "spec.support.job_homes"
local json = require "cudacompat.base.json"
local system = require "spec.support.system"

local KINDS =
  { { "7.0", "550.54.14" }, { "8.0", "550.54.14" }, { "8.0", "580.65.06" }, { "9.0", "580.65.06" } }

-- The kinds alternate, which is the worst case for lists of nodes.
local function snapshots(count)
  local folder, model = system.folder(), json.decode(system.read "spec/formats/snapshot-1.json")
  for kind, facts in ipairs(KINDS) do
    model.host.name, model.gpus[1].capability, model.driver = "NODE", facts[1], { version = facts[2] }
    model.kernel_module, model.driver_libraries = nil, nil
    local text = json.encode(model)
    for number = kind, count, #KINDS do
      system.write(("%s/%d.json"):format(folder, number), (text:gsub("NODE", ("n%05d"):format(number))))
    end
  end
  return folder
end

local function cluster(count)
  local folder = hosts.cluster(
    ('return { version = 1, inventory = "fleet.json", partitions = { gpu = { nodes = "n[00001-%05d]" } } }'):format(
      count
    )
  )
  local saved = snapshots(count)
  return folder,
    function()
      os.remove(folder .. "/fleet.json")
      return bench.process(1, { bench.command, "fleet", "merge", saved, "-o", folder .. "/fleet.json" })
    end
end

local small, merge_small = cluster(100)
local large, merge_large = cluster(10000)
merge_small()
local few, many = bench.in_turn(2, select(2, cluster(1000)), merge_large)
local _, peak = merge_large()
bench.report(
  "fleet merge: time for 10,000 snapshots over 1,000",
  many / few,
  "<= 12",
  "%.1f s, %.1f s",
  many / 1000,
  few / 1000
)
bench.report("fleet merge: peak MB for 10,000", peak, "<= 200", "")

local USUAL = [[
#!/bin/bash
#SBATCH --gres gpu:1
set -euo pipefail
module purge
module load GCC/13 CUDA/13.0 OpenMPI/5
cd "$SLURM_SUBMIT_DIR" || exit 1
export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}
srun ./app --input data.in > "run-$SLURM_JOB_ID.log"
]]
local STAGE = [[
# One more stage of the analysis, which is skipped if its results are there.
if [ ! -f "$OUT/stage.done" ]; then
  echo "starting at $(date)"
  python analyse.py --input "$DATA/part.h5" --output "$OUT/part.csv" --epochs 20 | tee -a "$LOG"
fi
]]
local LONG = USUAL .. STAGE:rep(math.floor(65536 / #STAGE))

local function decision_milliseconds(folder, script)
  local submit, clock, best =
    require("cudacompat.hosts.slurm").new({ policy = folder .. "/policy.lua" }).submit,
    require("cudacompat.base.core").clock,
    math.huge
  for _ = 1, 9 do
    local start = clock()
    for _ = 1, 1000 do
      local job = { tres_per_node = "gres:gpu:1", partition = "gpu", script = script }
      assert(submit(job, {}) == 0 and job.features)
    end
    best = math.min(best, clock() - start)
  end
  return best
end

rawset(_G, "slurm", { SUCCESS = 0, log_user = function() end, log_info = function() end })
local at_small, at_large = decision_milliseconds(small, USUAL), decision_milliseconds(large, USUAL)
bench.report(
  "Slurm decision: time at 10,000 nodes over 100",
  at_large / at_small,
  "<= 1.1",
  "%.3f ms, %.3f ms",
  at_large,
  at_small
)

if bench.toolkit("slurm", "Slurm decision: against sbatch") then
  local nodes =
    "NodeName=n[00001-00100] CPUs=8 Gres=gpu:4 Features=cuda_13.0\nPartitionName=gpu Nodes=ALL Default=YES\n"
  for _, case in ipairs { { "a usual script", USUAL, "<= 2" }, { "a script of 64 KB", LONG, "<= 5" } } do
    local command = ("%s 50 sbatch --hold %s"):format(
      bench.program "timer",
      system.write(small .. "/job.sh", (case[2]:gsub("#SBATCH[^\n]*", "")))
    )
    local sbatch, decision =
      hosts.slurm(small, nodes, command):match "%S+", decision_milliseconds(large, case[2])
    bench.report(
      "Slurm decision: percent of an sbatch call, " .. case[1],
      100 * decision / sbatch,
      case[3],
      "%.3f ms, %.1f ms",
      decision,
      sbatch
    )
  end
end

if not system.exists "/usr/share/lmod" then
  return bench.skip("Lmod hook", "Lmod")
end

-- A tree like EasyBuild's: each module has its folder, and loads a few others.
local function module_tree(folder, count)
  for index = 1, count do
    local root = system.make_folder(("%s/software/%d/bin"):format(folder, index)):sub(1, -5)
    system.link("/bin/true", root .. "/bin/tool")
    local text = ('setenv("EBROOT%d", %q)\nprepend_path("PATH", %q)\nprepend_path("LD_LIBRARY_PATH", %q)\n'):format(
      index,
      root,
      root .. "/bin",
      root .. "/lib"
    )
    local loads = ('depends_on "package%d/1"\n'):format(index % 20 + 1):rep(index > 20 and 3 or 0)
    system.write(
      ("%s/modules/package%d/1.lua"):format(folder, index),
      'whatis "A package"\n' .. text .. loads
    )
  end
  return { MODULEPATH = folder .. "/modules" }
end

local tree = module_tree(system.folder(), 1236)
local spider, mapping = bench.in_turn(3, function()
  return bench.process(
    1,
    { "/usr/share/lmod/lmod/libexec/spider", "-o", "spider-json", tree.MODULEPATH },
    tree
  )
end, function()
  return bench.process(1, { bench.command, "policy", "modules" }, tree)
end)
bench.report(
  "policy modules: time over Lmod's spider, 1,236 modules",
  mapping / spider,
  "<= 3",
  "%.1f s, %.1f s",
  mapping / 1000,
  spider / 1000
)

if bench.toolkit("slurm", "sbatch's hook") and bench.toolkit("env-torch-2.6", "sbatch's hook") then
  local home = job_homes.new()
  system.cli({ "policy", "modules", "-o", home .. "/map.json" }, { env = tree })
  system.write(
    home .. "/job.sh",
    "#!/bin/bash\n#SBATCH -G 1\nmodule load package30\nsource venv/bin/activate\npython t.py\n"
  )
  local script = [[
    export XDG_CACHE_HOME=$PWD/cache; grep -v CliFilter slurm.conf >bare.conf
    sbatch --hold job.sh >/dev/null 2>&1; sleep 3; sbatch --hold job.sh 2>&1 | grep -q 'kept off' || exit
    for round in 1 2 3 4 5; do for settings in bare slurm; do SLURM_CONF=$PWD/$settings.conf %s 20 sbatch --hold job.sh; done; done
  ]]
  local times = { math.huge, math.huge }
  local printed =
    hosts.slurm(home, job_homes.nodes(home), script:format(bench.program "timer"), { cli = true })
  for bare, hooked in printed:gmatch "(%S+) %S+\n(%S+) %S+" do
    times = { math.min(times[1], tonumber(bare)), math.min(times[2], tonumber(hooked)) }
  end
  bench.report(
    "sbatch's hook: time over sbatch without it",
    times[2] / times[1],
    "<= 5",
    "%.1f ms, %.1f ms",
    times[2],
    times[1]
  )
end

for index = 1, 500 do
  local name = ({ "11.4", "11.7", "11.8", "12.1", "12.2", "12.4", "12.6", "12.8", "13.0", "13.2" })[index]
  system.write(
    ("%s/modules/%s.lua"):format(
      large,
      name and "CUDA/" .. name or ("package%d/1.%d"):format(index % 200, index)
    ),
    'setenv("A", "b")'
  )
end
local function avail(site)
  local words, options = hosts.lmod(large, site) "module avail 2>/dev/null"
  return (bench.process(5, words, options.env))
end
local bare, hooked = bench.in_turn(9, avail, function()
  return avail ""
end)
bench.report(
  "Lmod hook: percent added to module avail, 10,000 nodes",
  100 * (hooked / bare - 1),
  "<= 5",
  "%.0f ms, %.0f ms",
  hooked,
  bare
)
