local hosts = require "spec.support.hosts"
local system = require "spec.support.system"

describe("Slurm's sbatch #once", function()
  local said = {}

  -- One controller serves all, since it takes seconds to start and stop.
  lazy_setup(function()
    local folder = hosts.cluster()
    local nodes =
      system.cli({ "fleet", "features", folder .. "/fleet.json" }).out:gsub("\n", ",big CPUs=8 Gres=gpu:4\n")
    system.write(
      folder .. "/loads.sh",
      "#!/bin/sh\n# module load CUDA/12.4\nmodule purge && ml GCC/13 CUDA/13.0.0 # CUDA/12.4\n"
    )
    system.write(folder .. "/declares.sh", "#!/bin/sh\n#CUDACOMPAT cuda=12.4\nmodule load CUDA/13.0.0\n")
    local printed = hosts.slurm(
      folder,
      nodes
        .. [[
PartitionName=gpu Nodes=v[01-40],a[01-16],h[1-4] Default=YES
PartitionName=volta Nodes=v[01-40]
PartitionName=unlisted Nodes=v[01-02]
]],
      [[
      show() { scontrol show job "$job" | grep -oE ' (Partition|Features)=[^ ]*' | xargs; }
      try() { echo "== $1"; shift; job=$(sbatch --parsable --hold "$@" 2>said) && show || echo rejected; cat said; }
      change() { echo "== $1"; shift; scontrol update job="$job" "$@" 2>said && show || echo rejected; cat said; }
      try cpu --comment=cuda=13.0 -p volta --wrap true
      try runs --gres=gpu:1 --comment=cuda=12.4 -p volta --wrap true
      try rejected --gpus=1 --comment=cuda=13.0 -p volta --wrap true
      try unlisted --gpus=1 --comment=cuda=13.0 -p unlisted --wrap true
      try typed --gres=gpu:v100:1 --comment=cuda=13.0 --wrap true
      try script --gres=gpu:1 -p volta loads.sh
      try declared --gres=gpu:1 -p volta declares.sh
      try inherited --gres=gpu:1 -p volta --export=ALL,LOADEDMODULES=GCC/13:CUDA/13.0.0 --wrap true
      try unknown --gres=gpu:1 --wrap true
      try percent --gres=gpu:1 --comment='cuda=13.0 100% sure %s' -p volta --wrap true
      try several --gres=gpu:1 --comment=cuda=13.0 -p volta,gpu --wrap true
      try own --gres=gpu:1 --comment=cuda=13.0 -C 'big|sm_90' --wrap true
      try bound --gres=gpu:1 --comment=cuda=13.0 -C sm_70 --wrap true
            try prefers --gres=gpu:1 --comment=cuda=13.0 --prefer=sm_90 --wrap true
      scontrol show job "$job" | grep -o 'Prefer=.*'
      try excludes --gres=gpu:1 --comment=cuda=13.0 -x 'v[01-40]' --wrap true
      try stray --gres=gpu:1 --comment='on cuda:0 framework=lightning' -p volta loads.sh
      try like --gres=gpu:1 --comment=cuda=12.4 -C '(sm_80|sm_90)' --wrap true
      change kept comment=cuda=12.6
      try later --gres=gpu:1 --comment=cuda=12.4 --wrap true
      change redeclared comment=cuda=13.0
      change recommented comment=hello
      change forgetful partition=volta
try steered --gres=gpu:1 loads.sh
      change moved partition=volta
      change constrained features=big
      change renamed name=other
      echo 'return { version = 1, inventory = "fleet.json", toolkit = "<12" }' >policy.lua
      try edited --gres=gpu:1 --comment=cuda=12.4 --wrap true
      echo '{ "format": "cudacompat-inventory", "version": 1, "groups": [' >fleet.json
      try inventory --gres=gpu:1 --comment=cuda=11.8 --wrap true
      echo 'return {' >policy.lua
      try broken --gres=gpu:1 --comment=cuda=12.4 --wrap true
      echo == logged; grep -c 'keeping the last good' controller.log
      echo 'return { version = 1, module_map = "absent", on_error = "allow" }' >policy.lua
      try excused --gres=gpu:1 --comment=cuda=12.4 --wrap true
      echo 'return { version = 1, rules = { function() while true do end end } }' >policy.lua
      try endless --gres=gpu:1 --comment=cuda=12.4 --wrap true
      echo 'return { version = 1, inventory = "absent" }' >policy.lua
      try unread --gres=gpu:1 --comment=cuda=12.4 --wrap true
      try spared --wrap true
      echo == loaded; grep -c 'libcuda\|libnvrtc' /proc/$CONTROLLER/maps; cat /proc/$CONTROLLER/task/*/children
    ]]
    )
    for name, text in (printed .. "\n== "):gsub("\n== ", "\n\1== "):gmatch "== (%a+)\n([^\1]*)" do
      said[name] = text
    end
  end)

  for _, case in ipairs {
    { "leaves a job with no GPU alone", "cpu", "^Partition=volta Features=%(null%)\n$" },
    { "lets a job through whose CUDA runs", "runs", "^Partition=volta Features=%(null%)\n$" },
    {
      "rejects one whose CUDA does not, with the reason and the line",
      "rejected",
      "^rejected.*policy.lua:8.*has dropped Tesla V100",
    },
    { "takes a partition's nodes from Slurm if the policy lacks it", "unlisted", "^rejected.*arch%-dropped" },
    { "goes by the type of GPU", "typed", "^rejected.*arch%-dropped" },
    { "reads module load lines, and not comments", "script", "^rejected.*CUDA 13.0.0" },
    { "puts a declaration before those", "declared", "^Partition=volta" },
    {
      "only warns of the submitting shell's modules",
      "inherited",
      "^Partition=volta.*when it was submitted",
    },
    { "warns where the CUDA is unknown", "unknown", "^Partition=gpu.*not known which CUDA" },
    { "is not led astray by a percent sign", "percent", "^rejected" },
    { "steers a job to the nodes where it runs", "steered", "^Partition=gpu Features=%(sm_80|sm_90%)\n" },
    { "drops a partition where it cannot", "several", "^Partition=gpu Features=%(sm_80|sm_90%)\n" },
    { "keeps the user's constraint", "own", "Features=%(big|sm_90%)&%(sm_80|sm_90%)\n" },
    { "rejects a job whose constraint leaves no such node", "bound", "^rejected.*arch%-dropped" },
    { "steers a preference too", "prefers", "Prefer=sm_90&%(sm_80|sm_90%)" },
    { "needs no steering off nodes that are excluded", "excludes", "^Partition=gpu Features=%(null%)\n$" },
    { "takes no prose for a declaration", "stray", "^rejected" },
    { "keeps a constraint that looks like its own", "kept", "Features=%(sm_80|sm_90%)\n$" },
    { "remembers a declaration that was made later", "forgetful", "^rejected" },
    { "tells the user of a fault that it lets pass", "excused", "^Partition=gpu.*policy%-failed" },
    { "rejects a move to where it cannot run", "moved", "^rejected" },
    { "steers again when the constraint is changed", "constrained", "Features=big&%(sm_80|sm_90%)\n" },
    { "leaves other changes alone", "renamed", "Features=big&%(sm_80|sm_90%)\n$" },
    { "picks up an edited policy", "edited", "^rejected.*must be <12" },
    { "keeps the last good inventory", "inventory", "^Partition=gpu.*last good.*fleet.json.*policy%-failed" },
    { "logs each broken edit once", "logged", "^2\n" },
    { "rejects under a rule that never ends", "endless", "^rejected.*policy.lua:1: it ran past the limit" },
    { "keeps the last good policy", "broken", "^rejected.*must be <12.*last good.*policy.lua:2:" },
    { "rejects if a file has never been good", "unread", "^rejected.*absent.*policy%-failed" },
    { "still takes jobs with no GPU then", "spared", "^Partition=gpu" },
    { "has loaded no driver", "loaded", "^0\n" },
  } do
    it(case[1], function()
      assert.matches(case[3], said[case[2]])
    end)
  end
end)
