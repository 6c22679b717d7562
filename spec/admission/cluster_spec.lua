-- Jobs on real compute nodes.
local compute = require "spec.support.compute"
local system = require "spec.support.system"

local NEW, OLD = "module load CUDA/13.0.0\napp", "module load CUDA/12.4.0\napp"

-- Each has a name, sbatch's options, a script, and a pattern for what becomes of it.
-- stylua: ignore
local jobs = {
  { "old", "-p volta --gres gpu:v100:1", OLD, "^COMPLETED" },
  { "branch", "-p volta --gpus 1", 'if [ "$SLURM_JOB_PARTITION" = volta ]; then\n' .. OLD .. "\nelse\n" .. NEW .. "\nfi", "^COMPLETED" },
  { "document", "-p volta --gpus 1", OLD .. "\ncat >next <<END\n" .. NEW .. "\nEND", "^COMPLETED" },
  { "prose", "-p volta --gpus 1 --comment 'again, as cuda=13.0 failed'", OLD, "^COMPLETED" },
  { "inherited", "-p volta --gpus 1 --export ALL,LOADEDMODULES=CUDA/13.0.0", "true", "^COMPLETED" },
  { "override", "-p volta --gpus 1", '#CUDACOMPAT cuda=unknown\n[ "$CUDACOMPAT_CUDA" = unknown ] || app_is_missing', "^COMPLETED" },
  { "building", "-p volta", "module load CUDA/13.0.0", "^COMPLETED" },
  { "whole_cpu", "-p cpu --exclusive", "module load CUDA/13.0.0", "^COMPLETED c01" },
  { "mixed", "-p gpu --gpus 1", NEW, "^COMPLETED" },
  { "typed", "-p gpu --gres gpu:a100:1", NEW, "^COMPLETED a02" },
  { "either", "-p gpu --gpus 1 -C 'v100|a100'", NEW, "^COMPLETED a02" },
  { "nested", "-p gpu --gpus 1 -C '(a100&ib)|v100'", NEW, "^COMPLETED a02" },
  { "counted", "-p gpu --gres gpu:1 -N2 -C '[a100*1&h100*1]'", NEW, "^COMPLETED a02,h0" },
  { "one_count", "-p gpu --gres gpu:1 -N2 -C 'ib*1'", NEW, "^COMPLETED" },
  { "bracket", "-p gpu --gres gpu:1 -N2 -C '[a100|h100]'", NEW, "^COMPLETED h" },
  { "prefers_bad", "-p gpu --gpus 1 --prefer v100", NEW, "^COMPLETED" },
  { "prefers_some", "-p gpu --gpus 1 --prefer a100", NEW, "^COMPLETED" },
  { "prefers_own", "-p gpu --gpus 1 --prefer ib -C 'a100|v100'", NEW, "^COMPLETED a02" },
  { "spills", "-p gpu --gres gpu:1 -N3 -w a02", NEW, "^COMPLETED a02,h" },
  { "partitions", "-p volta,hopper --gpus 1", NEW, "^COMPLETED h" },
  { "new", "-p volta --gpus 1", NEW, "^refused" },
  { "default", "-p volta --gpus 1", "module load CUDA\napp", "^refused" },
  { "dependency", "-p volta --gpus 1", "ml GROMACS/2025-gpu\napp", "^refused" },
  { "shard", "-p volta --gres shard:1", NEW, "^refused" },
  { "per_gpu", "-p volta -n1 --ntasks-per-gpu 1", NEW, "^refused" },
  { "whole", "-p volta --exclusive", NEW, "^refused" },
  { "named", "-p ampere --gres gpu:1 -w a01,a02", NEW, "^refused" },
  { "too_many", "-p ampere --gres gpu:1 -N2", NEW, "^refused" },
  { "second_part", "", "#SBATCH -p cpu\n#SBATCH hetjob\n#SBATCH -p volta --gres gpu:1\nml CUDA/13.0.0\nsrun --het-group=1 app", "^refused" },
}

for release, name in pairs { slurm = "22.05", ["slurm-24.11"] = "24.11 #full" } do
  describe("with compute nodes #once, on Slurm " .. name, function()
    local fates, folder

    lazy_setup(function()
      local scripts, commands = {}, {}
      for index, job in ipairs(jobs) do
        scripts[job[1]], commands[index] = job[3], ("submit %s %s"):format(job[1], job[2])
      end
      commands[#commands + 1] = [[
        id=$(sbatch --parsable --hold -J freed -p ampere --gres gpu:1 new.sh 2>/dev/null)
        scontrol update job=$id partition=hopper 2>/dev/null; scontrol release $id
        id=$(sbatch --parsable --hold -J moved -p hopper --gpus 1 --prefer ib new.sh)
        scontrol update job=$id partition=volta 2>moved.said
        scontrol update job=$id partition=gpu 2>/dev/null; scontrol release $id]]
      fates, folder = compute.run(release, scripts, table.concat(commands, "\n"))
    end)

    for _, job in ipairs(jobs) do
      it(("the job '%s' is %s"):format(job[1], job[4]:sub(2)), function()
        local said = system.read(("%s/%s.said"):format(folder, job[1]))
        assert.matches(job[4], fates[job[1]], said)
        assert(fates[job[1]] ~= "refused" or said:find "line %d+ of the script: m.*cuda=VERSION", said)
      end)
    end

    it("a job that is moved is judged again, and its owner is told where Slurm can", function()
      assert.matches("^COMPLETED", fates.moved)
      assert.matches("^COMPLETED h", fates.freed)
      assert.equal(release ~= "slurm", system.read(folder .. "/moved.said"):find "arch%-dropped" ~= nil)
    end)

    it("the log has one line for each refusal, warning and steering", function()
      local log = system.read(folder .. "/controller.log")
      for _, line in ipairs {
        'user=nobody job="new" action=deny code=arch%-dropped evidence="line 2 of the script: module load CUDA/13.0.0, for the work on line 3"',
        'job="mixed" action=steer code=',
        'job="branch" action=warn code=toolkit%-unknown',
      } do
        assert.equal(1, select(2, log:gsub(line, "")), log)
      end
      assert.not_matches('job="old"', log)
    end)

    it("queued jobs survive an upgrade of the drivers, and the site keeps its own features", function()
      local commands = [[
        for name in a b c d e f; do cp job.sh $name.sh; submit $name --hold -p gpu --gres gpu:2; done
        cp job.sh late.sh; submit late --hold -p ampere --gres gpu:1 -x a01
        cp -r upgraded/* . && sh features.sh
        echo "features $(sinfo -h -n v01 -o %f)"
        scontrol release "$(squeue -h -o %i | paste -sd,)"]]
      local upgraded = compute.run(release, { job = NEW }, commands, function(cluster)
        local drivers =
          { v01 = "580.65.06", v02 = "580.65.06", a02 = "590.44.01", h01 = "590.44.01", h02 = "590.44.01" }
        compute.inventory(cluster .. "/upgraded", drivers)
        local script =
          system.cli({ "fleet", "features", "--scontrol", cluster .. "/upgraded/fleet.json" }).out
        system.write(cluster .. "/upgraded/features.sh", script)
      end)
      for job in ("a b c d e f late"):gmatch "%S+" do
        assert.matches("^COMPLETED", upgraded[job])
      end
      assert.matches("^v100,ib,sm_70,cuda_13%.0,sm_70_cuda_13%.0,cuda_12%.9", upgraded.features)
    end)
  end)
end
