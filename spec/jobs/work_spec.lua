-- What a job's work runs in, as both hooks together decide it.
local core = require "cudacompat.base.core"
local job_homes = require "spec.support.job_homes"
local json = require "cudacompat.base.json"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local shells = require "cudacompat.jobs.shells"
local system = require "spec.support.system"

describe("a job on a cluster of V100, A100 and Blackwell #once", function()
  local home

  lazy_setup(function()
    home = job_homes.new()
    system.write(
      home .. "/setup.sh",
      'HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)\nuse() { . "$HERE/$1/bin/activate"; }\n'
    )
    system.write(home .. "/.bashrc", "case $- in *i*) ;; *) return ;; esac\nsource ~/plain/bin/activate\n")
    system.write(home .. "/stage.sh", '#!/bin/bash\nsource "$1/bin/activate"\nexec python train.py\n')
    system.write(home .. "/.conda/environments.txt", home .. "/conda/envs/old\n")
    system.write(home .. "/project/pyproject.toml", "")
    system.output { "touch", "-d", "2001-01-01", home .. "/project/pyproject.toml" }
    job_homes.environment(home .. "/project/.venv", "env-torch-2.6")
  end)

  local function evaluate(script, options, env)
    local path = system.write(home .. "/job.sh", "#!/bin/bash\n" .. script .. "\n")
    env = maps.merged({ HOME = home, XDG_CACHE_HOME = home .. "/cache", PATH = "/usr/bin:/bin" }, env)
    local words = lists.join({ "policy", "evaluate", "policy.lua", "--json", "--script", path }, options)
    local result = system.cli(words, { cwd = home, env = env })
    return assert(json.decode(result.out), result.err)
  end

  -- The features that it is steered to, and what becomes of it on the Blackwell alone.
  local function fate(script, env)
    local steered, bound = evaluate(script, {}, env), evaluate(script, { "--nodes", "b01" }, env)
    return ("%s %s"):format(
      steered.features and table.concat(steered.features, "|") or "anywhere",
      bound.action
    )
  end

  local FIRM, SOFT, UNKNOWN = "sm_70|sm_80 deny", "sm_70|sm_80 warn", "anywhere warn"
  -- stylua: ignore
  for script, expected in pairs {
    ["source venv/bin/activate; python t.py"] = FIRM,
    ["source venv/bin/activate; module load cuda/13.0; python t.py"] = FIRM,
    ["module load cuda/13.0; $HOME/venv/bin/python t.py"] = FIRM,
    [". ~/venv/bin/activate\nsrun -J test -n 2 torchrun t.py"] = FIRM,
    ['export PATH="$SLURM_SUBMIT_DIR/venv/bin:$PATH"; CMD="python t.py $SLURM_JOB_ID"; time $CMD'] = FIRM,
    [': "${ENV:=$HOME/venv}"; [ ! -d "$ENV" ] && pip install x; source $ENV/bin/activate; python t.py'] = FIRM,
    ["source setup.sh; use venv; source ~/.bashrc; python t.py"] = FIRM,
    ["srun bash stage.sh venv"] = FIRM,
    ["./stage.sh $PWD/venv"] = FIRM,
    ["source venv/bin/activate; (source plain/bin/activate); python t.py"] = FIRM,
    ["module load miniforge; source activate old; python t.py"] = FIRM,
    ['eval "$(conda shell.bash hook)"; conda activate old || source activate old; python t.py'] = FIRM,
    ["conda run -n old --no-capture-output python t.py"] = FIRM,
    ["cd project; uv run t.py"] = FIRM,
    ["module load cuda/12.4 ml-env; python t.py"] = FIRM,
    ["source plain/bin/activate; pip install torch==2.6.0; python t.py"] = FIRM,
    ["apptainer exec --nv docker://pytorch/pytorch:2.6.0-cuda12.4-cudnn9-runtime python t.py"] = FIRM,
    ["source venv/bin/activate; python t.py; ./absent"] = SOFT,
    ["source venv/bin/activate; python t.py || python t.py --cpu"] = SOFT,
    ["source venv/bin/activate; source $UNSEEN; python t.py"] = SOFT,
    ["source venv/bin/activate; $(sed -n 1p tasks)"] = SOFT,
    ["source venv/bin/activate; pip install numpy==2.0.0; python t.py"] = SOFT,
    ["if hostname | grep -q x; then source venv/bin/activate; fi; python t.py"] = SOFT,
    ["source venv/bin/activate; pip install -r requirements.txt; python t.py"] = UNKNOWN,
    ["cd project; uv run --with torch t.py"] = UNKNOWN,
    ["source venv/bin/activate; conda activate absent; python t.py"] = UNKNOWN,
    ["source venv/bin/activate; deactivate; module load cuda/13.0; python t.py"] = UNKNOWN,
    ["source venv/bin/activate; module load Python/3.12; python t.py"] = UNKNOWN,
    ["module load cuda/13.0; python3 -m venv v; source v/bin/activate; python t.py"] = UNKNOWN,
    ["module load cuda/13.0; singularity_wrapper exec python t.py"] = UNKNOWN,
    ["apptainer exec docker://nvidia/cuda:13.0.0-runtime-ubuntu24.04 python t.py"] = UNKNOWN,
    ["make; ./app"] = UNKNOWN,
    ["module load cuda/13.0; srun ./app"] = "sm_80 deny",
    ["module load lammps; mpirun -np 4 lmp -in in.lj"] = "sm_80 deny",
    ["module load lammps; ./other"] = UNKNOWN,
    ["module load gcc/14 solver/1; solve"] = "sm_120|sm_80 allow",
    ["module load gcc/12 solver/1; solve"] = "anywhere warn",
    ["spack load cuda@13.0.0; ./other"] = "sm_120|sm_80 allow",
    ["srun --container-image=nvcr.io#nvidia/cuda:13.0.0-runtime-ubuntu24.04 ./other"] = "sm_120|sm_80 allow",
    ["conda/envs/arrays/bin/python t.py"] = "anywhere allow",
  } do
    it(("is '%s' with %s"):format(expected, script), function()
      assert.equal(expected, fate(script))
    end)
  end

  it("runs in the environment that it inherits, unless it exports none", function()
    local active = { PATH = home .. "/venv/bin:/usr/bin:/bin", VIRTUAL_ENV = home .. "/venv" }
    assert.equal(FIRM, fate("module load cuda/13.0; python t.py", active))
    assert.equal(UNKNOWN, fate("#SBATCH --gres=gpu:1 --export=NONE\npython t.py", active))
    assert.equal(UNKNOWN, fate("./other", active))
  end)

  it("is judged afresh once its environment has changed", function()
    local site = job_homes.environment(home .. "/changing") .. "/lib/python3.11/site-packages"
    assert.equal(UNKNOWN, fate "changing/bin/python t.py")
    system.output { "sh", "-c", 'ln -s "$0"/* "$1"', home .. "/venv/lib/python3.11/site-packages", site }
    assert.equal(FIRM, fate "changing/bin/python t.py")
  end)

  it("runs nothing of the job's", function()
    evaluate "source <(touch a); X=$(touch b); eval touch c; bash -c 'touch d'; `touch e`"
    assert.same({}, core.list(home, "[a-e]"))
  end)

  it(
    "is told of a module that would work, and warned of an unknown CUDA only where one could fail",
    function()
      local refused = evaluate("module load cuda/13.0; ./other", { "--nodes", "v01" })
      assert.same({ "deny", "cuda/12.4" }, { refused.action, refused.instead.module })
      assert.equal("allow", evaluate("./other", { "--nodes", "a01" }).action)
      assert.matches(
        "dropped Tesla V100.*add a line #CUDACOMPAT",
        evaluate("./other", { "--nodes", "v01" }).reasons[1].message
      )
      local open = evaluate("#CUDACOMPAT framework=pytorch=2.8.0\npython t.py", { "--nodes", "b01" })
      assert.same({ "warn", "framework-unknown" }, { open.action, open.reasons[1].code })
    end
  )

  it("is one of a replay's totals", function()
    local scripts =
      { a = "-w v01\n./app", b = "\n./app", c = "-w a01\n./app", d = "\n./other", e = "\n./app" }
    for name, text in pairs(scripts) do
      system.write(
        ("%s/past/%s"):format(home, name),
        "#!/bin/sh\n#SBATCH -G 1 " .. text:gsub("%./", home .. "/")
      )
    end
    system.write(home .. "/past/f", "#!/bin/sh\n#SBATCH -n 1\n./app\n")
    local printed = system.cli(
      { "policy", "evaluate", "policy.lua", "--script", "past", "--script", "absent" },
      { cwd = home }
    ).out
    assert.matches(
      "admitted +1 *\nsteered +2 +no%-kernel%-image 2\nrefused +1 +no%-kernel%-image 1\nunknown +1 +toolkit%-unknown 1\nno GPU +1 *\nunread +1",
      printed
    )
    assert.matches("refused: past/a: No code in lmp", printed)
  end)

  it("shows its parts to a rule", function()
    local rule = 'function(facts) return "warn", facts.parts[1].name .. " " .. facts.parts[1].cubin[1] end'
    system.write(
      home .. "/rule.lua",
      ('return { version = 1, inventory = "fleet.json", rules = { %s } }'):format(rule)
    )
    local path = system.write(home .. "/job.sh", "venv/bin/python t.py\n")
    assert.matches(
      "pytorch 50",
      system.cli({ "policy", "evaluate", "rule.lua", "--script", path }, { cwd = home }).out
    )
  end)

  it("goes by the targets that a site states for a module, whose unknown keys are reported", function()
    local map = json.decode(system.read(home .. "/map.json"))
    map.corrections = { ["gcc/12"] = { arch = "7.0" }, ["gcc/13"] = { gpu = ">=7.0", parts = "mine" } }
    system.write(home .. "/corrected/map.json", json.encode(map))
    local path = system.write(
      home .. "/corrected/policy.lua",
      'return { version = 1, inventory = "../fleet.json", module_map = "map.json" }'
    )
    local shown = system.cli { "policy", "show", path }
    assert.same({ 2, "gcc/13, the key 'gpu' is unknown" }, { shown.status, shown.err:match "gcc/13[^\n]*" })
    local script = system.write(home .. "/job.sh", "module load gcc/12\nsolve\n")
    assert.matches("features: sm_70\n", system.cli({ "policy", "evaluate", path, "--script", script }).out)
  end)

  it("has modules that fleet change names as broken or mended", function()
    local function change(driver, policy)
      return system.cli({ "fleet", "change", "--driver", driver, "--policy", policy }, { cwd = home }).out
    end
    assert.matches("a01: breaks cuda/13.0: ", change("570.26", "policy.lua"))
    system.write(
      home .. "/older/fleet.json",
      (system.read(home .. "/fleet.json"):gsub("580.65.06", "570.26"):gsub('"13.0"', '"12.8"'))
    )
    system.write(
      home .. "/older/policy.lua",
      'return { version = 1, inventory = "fleet.json", module_map = "../map.json" }'
    )
    assert.matches("a01: mends cuda/13.0\n", change("580.65.06", "older/policy.lua"))
  end)
end)

describe("a word of a script that has a caller", function()
  it("is what bash makes of it, or has a hole", function()
    local folder = core.real_path(system.folder())
    system.write(
      folder .. "/sub/set.sh",
      'HERE="$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")"; FIRST=$1\n'
    )
    local prelude = 'source sub/set.sh given; A=(x "y"); A+=(z); B=b; B+=c; E=; cd sub; shift; : ${D:=$B/d}\n'
    for word, is_known in pairs {
      ["$HERE/$FIRST"] = true,
      ['"${A[@]}" $B $D'] = true,
      ['"$@" $1 ${2:-none} ${3:-~/x}'] = true,
      ["${E:-$PWD} ${E-unused}x ${UNSET}y ~/z"] = true,
      ['$(pwd -P) `pwd` "$(cd .. && pwd)" $(realpath set.sh)'] = true,
      ["$(echo a) ${B/b/c} $((1 + 1)) ${#B} $RANDOM"] = false,
    } do
      local script = prelude .. "echo " .. word
      local commands = core.script_commands(
        script,
        { "job", "p", "q", "r" },
        { "PWD=" .. folder, "HOME=/h" },
        {},
        true
      )
      local read = table.concat(commands[#commands].words, " ", 2)
      local real = system.output(
        { "bash", "-c", script, "job", "p", "q", "r" },
        { cwd = folder, env = { HOME = "/h" } }
      )
      assert.equal(is_known and real or (shells.HOLE .. " "):rep(5):sub(1, -2), read, word)
    end
  end)
end)
