-- The hook in sbatch, srun and salloc: alone, and with the controller's.
local hosts = require "spec.support.hosts"
local job_homes = require "spec.support.job_homes"
local needs = require "spec.support.needs"
local sifs = require "spec.support.sifs"
local system = require "spec.support.system"

local COMMANDS = [[
export HOME=$PWD XDG_CACHE_HOME=$PWD/cache
show() { scontrol show job "$job" | grep -E ' (Partition|Features|Comment|Prefer)=' | grep -oE '(Partition|Features|Prefer)=[^ ]*|Comment=.*' | xargs; }
try() { echo "== $1"; shift; job=$(sbatch --parsable --hold -G 1 "$@" 2>said) && show || echo rejected; cat said; }
TRAIN='source venv/bin/activate; module load cuda/13.0; python train.py'
printf '#!/bin/bash\n#SBATCH -p volta,blackwell\n"$1"/bin/python train.py\n' >job.sh
for work in "$TRAIN" 'apptainer exec --nv image.sif python t.py'; do # so that a slow machine has met both
  echo "$work" >met.sh; "$CUDACOMPAT" policy evaluate policy.lua --script met.sh >/dev/null
done
try steered --comment 'project=x mine' --wrap "$TRAIN"
echo == moved; scontrol update job=$job partition=blackwell 2>/dev/null || echo rejected
try prefers --prefer sm_120 --wrap "$TRAIN"
try runs -p volta --wrap "$TRAIN"
try refused -p blackwell --wrap "$TRAIN"
try partitions job.sh venv
try image --wrap 'apptainer exec --nv image.sif python t.py'
try unknown --wrap ./other
try safe -p ampere --wrap ./other
try declared -p blackwell --comment cuda=13.0 --wrap "$TRAIN"
echo == srun; PATH=$PWD/venv/bin:$PATH timeout 9 srun -I1 -G 1 -p blackwell python t.py 2>&1
echo == salloc; PATH=$PWD/venv/bin:$PATH timeout 9 salloc -I1 -G 1 -p blackwell </dev/null 2>&1
echo == piped; printf '#!/bin/sh\n./app\n' | sbatch --hold -G 1 -p ampere 2>&1
echo == evaluated; echo './app' >met.sh; "$CUDACOMPAT" policy evaluate policy.lua --script met.sh --partition volta
mkfifo stuck; cp map.json map.kept; cp policy.lua policy.kept
echo 'return { version = 1, inventory = "fleet.json", module_map = "map.json", mode = "warn" }' >policy.lua
try would --wrap "$TRAIN"
try wouldnot -p blackwell --wrap "$TRAIN"
cp policy.kept policy.lua
ln -sf stuck .condarc
try slow -p ampere --wrap 'conda activate x; python t.py'
echo >stuck
echo == log; grep -o 'action=[a-z-]* code=[a-z-]*' controller.log | xargs
]]

local function image_of(home)
  local root = system.folder "root"
  system.make_folder(root .. "/etc")
  system.output {
    "sh",
    "-c",
    'cp -al "$0" "$1" 2>/dev/null || cp -a "$0/." "$1"',
    needs.toolkit "env-torch-2.6",
    root .. "/opt",
  }
  -- Of a published build, only the small files are read.
  system.output {
    "find",
    root,
    "-type",
    "f",
    "-size",
    "+300k",
    "-name",
    "*.so*",
    "-exec",
    "sh",
    "-c",
    'rm "$@"; touch "$@"',
    "sh",
    "{}",
    "+",
  }
  system.output {
    needs.program "mksquashfs",
    root,
    home .. "/image.squashfs",
    "-quiet",
    "-noD",
    "-noF",
    "-wildcards",
    "-e",
    "... include",
    "... triton",
    "... sympy",
    "... *.a",
  }
  sifs.wrap(needs.toolkit "apptainer" .. "/bin/apptainer", home .. "/image.squashfs", home .. "/image.sif")
  system.output { "rm", "-rf", root, home .. "/image.squashfs" }
end

local function answers(home, options)
  local said = {}
  os.remove(home .. "/job_submit.lua")
  local script = ("CUDACOMPAT=%s/bin/cudacompat\n%s"):format(
    select(2, hosts.preamble("slurm", options.release)),
    COMMANDS
  )
  local printed = hosts.slurm(home, job_homes.nodes(home), script, options)
  for name, text in (printed .. "\n== "):gsub("\n== ", "\n\1== "):gmatch "== (%a+)\n([^\1]*)" do
    said[name] = text
  end
  return said
end

local STEERED = "^Partition=gpu Features=%(sm_70|sm_80%)"

for release, name in pairs { slurm = "22.05", ["slurm-24.11"] = "24.11 #full" } do
  for _, has_controller in ipairs { true, false } do
    describe(
      ("the hook in Slurm %s #once, %s"):format(name, has_controller and "with the controller's" or "alone"),
      function()
        local said

        lazy_setup(function()
          local home = job_homes.new()
          image_of(home)
          said = answers(home, { release = release, cli = true, controller = has_controller })
          os.remove(home .. "/image.sif")
        end)

        for _, case in ipairs {
          {
            "steers by the environment, and not by the module",
            "steered",
            STEERED .. ".*no kernels for NVIDIA RTX PRO",
          },
          { "drops a preference that cannot be met", "prefers", STEERED .. ".*prefer is dropped" },
          { "admits what runs", "runs", "^Partition=volta Features=%(null%)[^\n]*\n$" },
          {
            "refuses what cannot, and names a partition",
            "refused",
            "^rejected.*no%-kernel%-image.*in the partition ampere or gpu or volta",
          },
          { "follows the script's arguments, and drops a partition", "partitions", "^Partition=volta " },
          { "reads a SIF", "image", STEERED .. ".*image.sif" },
          { "says nothing of an unknown CUDA where any runs", "safe", "^Partition=ampere[^\n]*\n$" },
          { "puts a declaration first", "declared", "^Partition=blackwell[^\n]*\n$" },
          {
            "judges srun's command in the active environment",
            "srun",
            "cudacompat: PyTorch 2.6.0 has no kernels",
          },
          { "warns salloc's user of that environment", "salloc", "It may not run. PyTorch 2.6.0" },
          { "leaves a script on standard input to Slurm", "piped", "^Submitted" },
          { "shares Slurm's partitions with policy evaluate", "evaluated", "^deny.*partition ampere or gpu" },
          { "only warns in that mode", "wouldnot", "^Partition=blackwell.*no kernels" },
          { "lets a job through when a file does not answer", "slow", "^Partition=ampere" },
        } do
          it(case[1], function()
            assert.matches(case[3], said[case[2]])
          end)
        end

        it("says each thing once", function()
          for job, text in pairs { steered = "no kernels", unknown = "not known which", would = "no kernels" } do
            assert.equal(1, select(2, said[job]:gsub(text, "")), said[job])
          end
        end)

        if has_controller then
          it("leaves the user's comment, judges a move, and logs what it did or would do", function()
            assert.matches("Comment=project=x mine\n", said.steered)
            assert.equal("rejected\n", said.moved)
            assert.matches(
              "^action=steer code=no%-kernel%-image.*action=would%-steer.*action=would%-refuse",
              said.log
            )
          end)
        end
      end
    )
  end
end
