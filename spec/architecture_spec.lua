-- Holds the Lua source to the design in docs/development.md.
local catalogue = require "cudacompat.frameworks.catalogue"
local hosts = require "spec.support.hosts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local source = require "spec.support.source"
local system = require "spec.support.system"

-- Each may require those before it. The last three stand beside each other.
local order = lists.words [[
  base data model packaging frameworks discover python snapshot images projects subjects fixes rules policy toolchain jobs fleet
  admission explain compile launch api init cli hosts rocks
]]
local side_by_side = { cli = true, hosts = true, rocks = true }

local function folder_of(name)
  return name:match "^cudacompat%.([^.]*)" or "init"
end

local function has_rules(file)
  return file.text:find "\n%-%-%-@type cudacompat.Rule\n"
end

-- The modules that a file requires, with how. A name that is completed at run time stands for all that it could be.
local function requires_of(file, files)
  local required = {}
  for how, name in file.code:gmatch '(%l+)[ (]+"(cudacompat[%w_.-]*)"' do
    for _, other in ipairs((how == "require" or how == "lazy") and files or {}) do
      local is_completed = name:find "%.$" and other.name:sub(1, #name) == name
      if name == "cudacompat.rules." then
        is_completed = has_rules(other)
      end
      if other.name == name or is_completed then
        required[other.name] = is_completed and "by name" or how
      end
    end
  end
  return required
end

describe("the Lua source #once", function()
  local files, requires = source.lua(), {}
  for _, file in ipairs(files) do
    requires[file.name] = requires_of(file, files)
  end

  it("has folders that require one another in one direction, as the manual lists them", function()
    for name, required in pairs(requires) do
      local own = folder_of(name)
      for other in pairs(required) do
        local theirs = folder_of(other)
        local is_beside = own ~= theirs and side_by_side[own] and side_by_side[theirs]
        assert(
          lists.position(order, theirs) <= lists.position(order, own) and not is_beside,
          name .. " requires " .. other
        )
      end
    end
    local documented = {}
    for name in system.read("docs/development.md"):match("### Lua\n(.-)\n#"):gmatch "\n| `(%l+)" do
      documented[#documented + 1] = name
    end
    assert.same(order, documented)
  end)

  it("has no cycle, even within a folder", function()
    local state = {}
    local function visit(name, trail)
      assert(state[name] ~= "open", trail)
      if not state[name] then
        state[name] = "open"
        for other in pairs(requires[name]) do
          visit(other, trail .. " > " .. other)
        end
        state[name] = "done"
      end
    end
    for name in pairs(requires) do
      visit(name, name)
    end
  end)

  it("binds each module under the name of its file", function()
    for _, file in ipairs(files) do
      for name, module in file.code:gmatch '\nlocal ([%w_]+) = %l+ "cudacompat%.([%w_.]+)"' do
        assert.equal(module:match "[^.]*$", name, file.path)
      end
    end
  end)

  it("has at most three loose modules", function()
    local loose = lists.filter(files, function(file)
      return file.path:find "^lua/cudacompat/[^/]*$"
    end)
    assert.is_true(#loose <= 3)
  end)

  it("requires nothing inside a function, except by a name that is completed there", function()
    for _, file in ipairs(files) do
      assert.is_nil(file.code:match '\n +[^\n]*require[ (]+"cudacompat[%w_.]*%w"', file.path)
    end
  end)

  it("changes no letter's case by the host's locale", function()
    for _, file in ipairs(files) do
      assert.is_nil(file.code:match ":lower%(" or file.code:match ":upper%(", file.path)
    end
  end)

  it("is lazy only where a benchmark then loads less", function()
    local cluster = hosts.cluster 'return { version = 1, inventory = "fleet.json" }'
    local command = 'require("cudacompat.cli").main { %s }'
    local submission =
      'require("cudacompat.hosts.slurm_submissions").answer(%q, { type = "sbatch", gpus = "1", wrap = "./app" })'
    submission = submission:format(cluster .. "/policy.lua")
    local gains = {}
    for _, scenario in ipairs {
      command:format '"find", "nvrtc"',
      command:format '"flags", "--gpu", "8.6", "--toolkit", "12.4"',
      command:format(('"doctor", "--env", %q'):format(system.folder())),
      command:format '"explain", "/dev/null"',
      'require("cudacompat.hosts.lmod").new()',
      'require("cudacompat.hosts.slurm_cli").new()',
      submission,
      submission, -- which is then remembered
      'require("cudacompat").compile("", { arch = "sm_80" })',
      'require("cudacompat").compile("", { arch = "sm_80" })', -- which is then in the cache
      command:format '"inspect", "/bin/true", "--gpu", "H100"',
      ('require("cudacompat.hosts.lmod").new { policy = %q }.is_visible { fullName = "CUDA/12.4" }'):format(
        cluster .. "/policy.lua"
      ),
    } do
      local script = "os.exit = function() end; %s; for name in pairs(package.loaded) do print(name) end"
      local loaded =
        lists.words(system.output({ system.interpreter, "-e", script:format(scenario) }, { product = true }))
      for _, name in ipairs(loaded) do
        for other in pairs(requires[name] or {}) do
          gains[name .. " " .. other] = gains[name .. " " .. other] or not lists.position(loaded, other)
        end
      end
    end
    local needless = {}
    for name, required in pairs(requires) do
      for other, how in pairs(required) do
        needless[#needless + 1] = how == "lazy" and not gains[name .. " " .. other] and name .. " " .. other
          or nil
      end
    end
    assert.equal("", table.concat(needless, "\n"))
  end)

  it("names a framework only in that framework's module", function()
    for _, file in ipairs(files) do
      -- These name the dialects of architecture lists, of which two are called after a framework.
      local has_dialects = file.name == "cudacompat.toolchain.flags"
      local is_generated = file.name == "cudacompat.data.package_releases"
      for _, literal in ipairs(not file.name:find "%.frameworks%.known%." and source.strings(file.code) or {}) do
        assert(
          has_dialects or is_generated or not catalogue.module(literal),
          ("%s names %s"):format(file.path, literal)
        )
      end
    end
  end)

  it("lists every rule in the catalogue, once", function()
    local listed, exported = {}, {}
    for index, entry in ipairs(require("cudacompat.rules.rule_list").entries) do
      listed[index] = ("cudacompat.rules.%s %s"):format(entry[1], entry[2])
    end
    for _, file in ipairs(files) do
      for _, name in ipairs(has_rules(file) and maps.sorted_keys(require(file.name)) or {}) do
        exported[#exported + 1] = file.name .. " " .. name
      end
    end
    table.sort(listed)
    table.sort(exported)
    assert.same(exported, listed)
  end)
end)

describe("each framework", function()
  local cuda = require "cudacompat"

  for _, name in ipairs(catalogue.names()) do
    it("keeps the contract: " .. name, function()
      local module = catalogue.module(name)
      local kinds = { title = "string", runtime = "string", oldest = "string", releases = "table" }
      kinds.install, kinds.detect, kinds.settings = "function", "function", "table"
      for field, kind in pairs(kinds) do
        assert.equal(kind, type(module[field]), field)
      end
      for index, record in ipairs(module.releases) do
        assert(record.builds and (record.pythons or module.language), record[1] .. " lacks builds or pythons")
        assert(record.on_pypi or not module.index, record[1] .. " lacks on_pypi")
        assert(index == 1 or cuda.satisfies(record[1], ">" .. module.releases[index - 1][1]), record[1])
      end
      assert.is_nil(module.detect(require("cudacompat.python.sites").new(system.folder())))
      assert.equal("framework-builds", cuda.check({ framework = name, gpus = { "7.5" } }).findings[1].code)
    end)
  end

  it("is found as one new file, by every command", function()
    local prefix = system.folder()
    system.output { "cp", "-R", system.prefix .. "/.", prefix }
    local folder = system.output { "find", prefix, "-type", "d", "-name", "known" }
    system.write(
      folder .. "/acme.lua",
      system.read(folder .. "/paddlepaddle.lua"):gsub("[Pp]addle%w*", "acme") .. ""
    )
    local env = system.folder()
    system.write(env .. "/lib/python3.11/site-packages/acme/version/__init__.py", "full_version = '2.6.2'\n")
    local function run(...)
      return system.run({ prefix .. "/bin/cudacompat", ... }, { product = true }).out
    end
    assert.matches("acme 2.6.2 %(cpu%)", run("doctor", "--env", env))
    assert.matches("no%-kernel%-image", run("check", "--framework", "acme=2.6.2+cu118", "--gpu", "H100"))
    assert.matches("acme", run("env", "--help"))
  end)
end)
