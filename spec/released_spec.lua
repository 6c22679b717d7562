-- The examples of each release still work. They are taken from git's history.
local cuda = require "cudacompat"
local hosts = require "spec.support.hosts"
local lfs = require "lfs"
local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

local function names_in(folder)
  local names = {}
  for name in lfs.dir(folder) do
    names[#names + 1] = name:match "^%w.*"
  end
  table.sort(names)
  return names
end

for _, release in ipairs { "f0ad3d2", "3edff8a" } do
  describe(("of the release %s #full #once,"):format(release), function()
    local examples

    lazy_setup(function()
      local folder = system.folder()
      local unpack_examples = '"$0" -c safe.directory="$PWD" archive "$1" examples | tar -x -C "$2"'
      system.output(
        { "sh", "-c", unpack_examples, needs.program "git", release, folder },
        { cwd = system.checkout }
      )
      examples = folder .. "/examples"
    end)

    it("the kernel examples compile and launch", function()
      for _, name in ipairs(names_in(examples .. "/kernels")) do
        local log = system.folder() .. "/log"
        local options = { product = true, env = test_driver.variables { log = log } }
        local result = system.run({ system.interpreter, examples .. "/kernels/" .. name }, options)
        assert.matches("the GPU and the CPU disagree", result.err) -- the test driver computes nothing
        assert.matches("\nlaunch ", system.read(log))
      end
    end)

    it("the policies load, and pass their cases", function()
      local folder = examples .. "/policies/"
      for _, name in ipairs(names_in(folder)) do
        assert(not name:find "^%a+%.lua$" or cuda.policy(folder .. name), name)
      end
      assert.equal(
        0,
        system.cli({ "policy", "test", folder .. "cluster.lua", folder .. "cluster.cases.lua" }).status
      )
    end)

    it("the files for Lmod refuse and set as they did", function()
      local folder = hosts.cluster(system.read(examples .. "/policies/cluster.lua"))
      for _, name in ipairs { "11.4.1", "13.0.0" } do
        system.write(
          ("%s/modules/CUDA/%s.lua"):format(folder, name),
          system.read(examples .. "/hosts/modulefile.lua")
        )
      end
      local module = hosts.lmod(folder, "", examples)
      local result = system.run(
        module 'module load CUDA/11.4.1; module load CUDA/13.0.0; echo "$LOADEDMODULES $CUDAARCHS"'
      )
      assert.equal("CUDA/13.0.0 80;90\n", result.out)
    end)

    it("the file for Slurm refuses a job", function()
      local folder = hosts.cluster(system.read(examples .. "/policies/cluster.lua"))
      local nodes = "NodeName=v[01-40] CPUs=8 Gres=gpu:4\nPartitionName=volta Nodes=ALL Default=YES\n"
      local submit = "sbatch --hold --gres=gpu:1 --comment=cuda=11.4 --wrap true 2>&1; true"
      assert.matches("policy-denied", hosts.slurm(folder, nodes, submit, { examples = examples }), 1, true)
    end)

    it("the backend builds the example rock", function()
      local source, tree, prefix = system.folder(), system.folder(), select(2, hosts.preamble "5.1")
      system.output { "cp", "-R", examples .. "/rock/.", source }
      local modules = prefix .. "/share/lua/5.1"
      local env = {
        USER = "root",
        CUDA_HOME = needs.toolkit "conda-12.9",
        CUDA_ARCHS = "86",
        LUA_PATH = ("%s/lua/?.lua;%s/?.lua;%s/?/init.lua;;"):format(system.checkout, modules, modules),
        LUA_CPATH = prefix .. "/lib/lua/5.1/?.so;;",
      }
      local make = {
        "lua5.1",
        needs.program "luarocks",
        "--lua-version=5.4",
        "--tree",
        tree,
        "make",
        "--deps-mode=none",
      }
      system.output(make, { cwd = source, env = env })
      assert.same(
        { "86" },
        cuda.inspect(tree .. "/lib/lua/5.4/saxpy.so", { gpus = { "8.6" } }).files[1].cubin
      )
    end)
  end)
end
