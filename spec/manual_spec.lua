-- Runs the examples in the README and in docs/.
local cuda = require "cudacompat"
local dkjson = require "dkjson"
local fixtures = require "spec.support.fixtures"
local hosts = require "spec.support.hosts"
local lfs = require "lfs"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local quote = require("cudacompat.base.shell").quote
local system = require "spec.support.system"

local pages = { "README.md" }
for name in lfs.dir "docs" do
  pages[#pages + 1] = name:match "%.md$" and "docs/" .. name
end
table.sort(pages)

-- These build and install the project, which installing_spec.lua and distribution_spec.lua do.
local building = { "^scripts/", "^cmake %-S", "^luarocks make", "^tar ", "^pip install", "^uvx " }

local SCALE = [[
__global__ void scale(float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= a;
}
]]

-- The snapshot of a node that is like the A100 nodes of examples/policies/fleet.json, but for its driver.
local function node_with(driver)
  local gpu = { name = "NVIDIA A100-SXM4-80GB", capability = "8.0", memory = 80 * 2 ^ 30 }
  return dkjson.encode {
    version = 1,
    host = { arch = "x86_64" },
    gpus = { gpu, gpu, gpu, gpu },
    driver = driver,
    toolkits = { { version = "12.4.131" } },
  }
end

-- A folder with the files that the examples name, and how to run in it.
local function workplace()
  local folder, toolkit = system.folder(), needs.toolkit "conda-12.9"
  local env = needs.driver {}
  env.CUDA_HOME, env.PATH = toolkit, ("%s/bin:%s/bin:/usr/bin:/bin"):format(system.prefix, toolkit)
  system.output({
    "sh",
    "-ec",
    [[
    cp "$0"/examples/policies/* .
    mkdir .venv
    echo 'int main() {}' > kernel.cu
    cp /bin/true libfoo.so
    cp libfoo.so .venv
    ln -s "$1" tf
  ]],
    system.checkout,
    toolkit,
  }, { cwd = folder })
  system.write(folder .. "/scale.cu", SCALE)
  local modulefiles = { ["CUDA/12.9"] = 'setenv("CUDA_HOME", "/opt/cuda-12.9")', ["GCC/13"] = "" }
  env = maps.merged(env, hosts.modules(folder, modulefiles))
  system.write(folder .. "/nodes/a17.json", node_with { version = "580.65.06", max_cuda = "13.0" })
  system.write(folder .. "/nodes/a18.json", node_with { version = "550.54.14", max_cuda = "12.4" })
  return { cwd = folder, env = env, product = true }
end

-- Runs a script on the example machine of docs/command.md, which has none of this one's CUDA, Python or policy.
-- Its toolkits are mounted, and not renamed in the output, so that the columns of a table keep their widths.
local function on_example_machine(script)
  local root, home = needs.machine(), workplace().cwd
  local env = needs.driver { folder = root .. "/usr/lib" }
  env.LD_LIBRARY_PATH, env.HOME, env.XDG_CACHE_HOME = nil, home, false
  env.MODULEPATH = home .. "/modules"
  env.PATH = system.prefix .. "/bin:/opt/cuda-12.9/bin:/opt/gcc/bin:/usr/bin:/bin"
  fixtures.card(root, { id = "2204", module = "580.65.06", name = "NVIDIA GeForce RTX 3090" })
  -- A compiler's version is read from its name.
  fixtures.script(root .. "/opt/gcc/bin/gcc-12", '#!/bin/sh\nexec /usr/bin/gcc "$@"\n')
  system.link("gcc-12", root .. "/opt/gcc/bin/gcc")
  for name, place in pairs { ["conda-12.9"] = "/opt/cuda-12.9", ["conda-11.1"] = "/opt/cuda-11.1" } do
    system.make_folder(root .. place)
    script = ("mount --bind %s %s || exit\n%s"):format(quote(needs.toolkit(name)), place, script)
  end
  local printed = system.run({ "sh", "-c", "exec 2>&1\n" .. script }, {
    machine = root,
    hide = "/usr/bin/python* /usr/lib/python* /usr/local/lib/python* /etc/cudacompat",
    cwd = home,
    env = env,
    product = true,
  })
  return (printed.err .. printed.out):gsub(home:gsub("%p", "%%%0"), "/home/me")
end

-- Runs a script under Lmod, as in a job on a V100 node of the example cluster.
local function under_lmod(script)
  local folder = hosts.cluster()
  for _, version in ipairs { "12.4.0", "13.0.0" } do
    system.write(("%s/modules/CUDA/%s.lua"):format(folder, version), "")
  end
  local in_job = { SLURM_JOB_ID = "1", SLURMD_NODENAME = "v07", SLURM_JOB_GPUS = "0" }
  local printed = system.run(hosts.lmod(folder, "")("exec 2>&1\n" .. script, in_job))
  return printed.err .. printed.out
end

-- Runs a script beside the example cluster's Slurm controller, whose policy is shown as the site's.
local function under_slurm(script)
  local folder = hosts.cluster()
  local nodes = system.cli({ "fleet", "features", folder .. "/fleet.json" }).out:gsub("\n", " Gres=gpu:4\n")
  local printed = hosts.slurm(
    folder,
    nodes .. "PartitionName=volta Nodes=v[01-40]\n",
    ("exec 2>&1\n%s\nexit 0"):format(script)
  )
  return (printed:gsub(folder:gsub("%p", "%%%0"), "/etc/cudacompat")) .. "\n"
end

-- Where a transcript runs, by its first word, if not on the example machine.
local places = { module = under_lmod, sbatch = under_slurm }

-- A pattern for a transcript, in which a line "..." stands for any lines.
local function transcript_pattern(text)
  return "^"
    .. text:gsub("[^\n]*\n", function(line)
      return line == "...\n" and ".-%f[^\n]" or (line:gsub("%p", "%%%0"))
    end)
    .. "$"
end

local run = {}

-- One shell runs the lines that start with "$ ". The other lines are what they write, to either stream.
function run.console(text)
  local script = {}
  for command in ("\n" .. text):gmatch "\n%$ ([^\n]*)" do
    -- The prompt keeps the last command's status, for `echo $?`.
    script[#script + 1] = ('(status=$?; printf "$ %%s\\n" %s; exit $status)'):format(quote(command))
    script[#script + 1] = command
  end
  assert(script[1], "the example has no command")
  local place = places[text:match "^%$ (%S+)"] or on_example_machine
  local printed = place(table.concat(script, "\n"))
  assert(
    printed:find(transcript_pattern(text)),
    ("the page has\n%s\nbut the output is\n%s"):format(text, printed)
  )
end

function run.sh(text)
  local options = workplace()
  for line in text:gmatch "[^\n]+" do
    if not lists.find(building, function(pattern)
      return line:find(pattern)
    end) then
      local shell = line:find "| source" and { needs.program "fish", "-c", line } or { "sh", "-c", line }
      local result = system.run(shell, options)
      -- A verdict may be "broken".
      assert(result.status == 0 or result.status == 1 and result.out ~= "", line .. "\n" .. result.err)
      assert.not_matches("see `cudacompat", result.err)
    end
  end
end

function run.json(text)
  local value = assert(dkjson.decode(text))
  if value.version then
    return assert.equal("broken", assert(cuda.doctor { snapshot = value }).verdict)
  end
  local report = cuda.check { gpus = { "RTX 3090" }, driver = "550.54.14", framework = "pytorch=2.9.0+cu130" }
  assert.same(
    { maps.sorted_keys(report), maps.sorted_keys(report.findings[1]) },
    { maps.sorted_keys(value), maps.sorted_keys(value.findings[1]) }
  )
  assert.same({ report.verdict, report.stack[2] }, { value.verdict, value.stack[1] })
end

function run.text(text)
  assert.equal(
    text,
    system
      .cli({ "doctor", "--snapshot", system.checkout .. "/spec/formats/snapshot-1.json" }).out
      :sub(1, #text)
  )
end

function run.lua(text)
  if text:find "^return {" then
    local policy = assert(cuda.policy(system.write(system.folder() .. "/policy.lua", text)))
    return assert(policy:evaluate("spec/formats/inventory-1.json", { action = "submit", toolkit = "12.4" }))
  elseif not text:find 'require%W+cudacompat"' then -- a host's own spec runs these files
    return assert.matches(
      text,
      system.output {
        "sh",
        "-c",
        'cat "$0"/examples/hosts/* "$0"/examples/*/*.rockspec; echo',
        system.checkout,
      },
      1,
      true
    )
  end
  text = _VERSION < "Lua 5.4" and text:gsub(" <close>", "") or text
  local expected = {}
  for line in text:gmatch "%-%-> ([^\n]*)" do
    expected[#expected + 1] = line
  end
  assert.equal(table.concat(expected, "\n"), system.output({ system.interpreter, "-e", text }, workplace()))
end

describe("the manual #once", function()
  for _, page in ipairs(pages) do
    local text, count = system.read(page), 0
    for language, example in text:gmatch "```(%a+)\n(.-)```" do
      count = count + 1
      it(("runs example %d of %s"):format(count, page), function()
        run[language](example)
      end)
    end

    it("has no dead link in " .. page, function()
      for target, anchor in text:gmatch "%]%(([^#)]+)#?([^)]*)%)" do
        local linked = system.read((page:match "^.*/" or "") .. target)
        assert.matches("# " .. anchor:gsub("-", " "), linked:lower(), 1, true)
      end
    end)
  end

  it("names each finding code, function and command", function()
    local findings, api, command =
      system.read "docs/findings.md", system.read "docs/api.md", system.read "docs/command.md"
    for _, row in ipairs(require "cudacompat.data.finding_rows") do
      assert.matches("`" .. row[1] .. "`", findings, 1, true)
    end
    for name in pairs(cuda) do
      assert.matches("`cuda." .. name, api, 1, true)
    end
    for name in system.cli({ "--help" }).out:match("Commands:(.*)"):gmatch "\n   (%a+)" do
      assert.matches("| `" .. name, command, 1, true)
    end
  end)

  it("shows the output of each command and subcommand", function()
    local manual = table.concat(lists.map(pages, system.read))
    local function commands_of(...)
      local names = {}
      for name in system.cli({ ... }).out:match("Commands:(.*)"):gmatch "\n   (%a+)" do
        names[#names + 1] = name
      end
      return names
    end
    for _, name in ipairs(commands_of "--help") do
      local has_tasks = name == "fleet" or name == "policy"
      for _, task in ipairs(has_tasks and commands_of(name, "--help") or { "" }) do
        local command = has_tasks and name .. " " .. task or name
        assert(manual:find("\n%$ cudacompat " .. command .. "%s"), "no page runs " .. command)
      end
    end
  end)

  it("lets only a line of dots stand for other lines", function()
    local pattern = transcript_pattern "$ ls\na.c\n...\nd\n"
    assert.matches(pattern, "$ ls\na.c\nb\nc\nd\n")
    for _, printed in ipairs { "$ ls\nabc\nb\nd\n", "$ ls\na.c\nb\ncd\n", "$ ls\na.c\nb\nd\ne\n" } do
      assert.not_matches(pattern, printed)
    end
  end)

  it("says how Lua finds the module under ~/.local", function()
    local home = system.folder()
    system.link(system.prefix, home .. "/.local")
    local exports =
      system.read("docs/installing.md"):match("export LUA_PATH[^`]*"):gsub("5%.4", _VERSION:sub(5))
    local script = exports .. [["$0" -e 'print(require("cudacompat").satisfies("12.4", ">=12"))']]
    local env = { HOME = home, LUA_PATH = false, LUA_CPATH = false }
    assert.equal(
      "true",
      system.output({ "sh", "-c", script, system.interpreter }, { env = env, product = true })
    )
  end)

  it("completes a command in bash", function()
    local script =
      'eval "$("$0"/bin/cudacompat --completion bash)"; COMP_WORDS=(cudacompat ins) COMP_CWORD=1; _cudacompat; echo $COMPREPLY'
    assert.equal("inspect", system.output({ "bash", "-c", script, system.prefix }, { product = true }))
  end)
end)
