-- Real Lmod and Slurm, each with the build of cudacompat for its own Lua.
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local hosts = {}

-- Lua that makes a host find cudacompat, as scripts/install left it.
function hosts.preamble(host, release)
  local prefix = ("%s/prefix-%s"):format(system.scratch, release or host)
  if not system.exists(prefix) then
    local env = { PATH = os.getenv "PATH", CI = os.getenv "CI" }
    env.SLURM_PLUGIN_DIR = host == "slurm" and needs.toolkit(release or "slurm") or nil
    system.output({ system.checkout .. "/scripts/install", host, prefix }, { env = env })
  end
  return ([[
local prefix, version = %q, _VERSION:match "%%d.%%d"
package.path = ("%%s/share/lua/%%s/?.lua;%%s/share/lua/%%s/?/init.lua;/usr/share/lua/%%s/?.lua;"):format(prefix, version, prefix, version, version) .. package.path
package.cpath = ("%%s/lib/lua/%%s/?.so;"):format(prefix, version) .. package.cpath
]]):format(prefix),
    prefix
end

-- A file of examples/hosts, made to read folder/policy.lua.
local function example(name, host, folder, examples, release)
  local options = (".new { policy = %q }"):format(folder .. "/policy.lua")
  return hosts.preamble(host, release)
    .. system.read((examples or "examples") .. "/hosts/" .. name):gsub("%.new%(%)", options)
end

-- Gives the words and options that run a line of bash with `module`. The site's own load hook is
-- `own`; without one, cudacompat is left out.
function hosts.lmod(folder, own, examples)
  local start = needs.file "/usr/share/lmod/lmod/init/bash"
  system.write(
    folder .. "/SitePackage.lua",
    own and example("SitePackage.lua", "lmod", folder, examples):gsub("%-%- The site's own[^\n]*", own) or ""
  )
  return function(line, env)
    env = env or {}
    env.LMOD_PACKAGE_PATH, env.LMOD_IGNORE_CACHE, env.LMOD_PAGER = folder, "1", "none"
    return { "bash", "-c", ('. %s; export MODULEPATH="$0"; %s'):format(start, line), folder .. "/modules" }, {
      env = env,
    }
  end
end

-- Runs a script beside a controller whose policy is folder/policy.lua.
-- Options: `examples`, a folder of them; `release`, one of spec/toolkits.txt; `compute`, the nodes that run jobs;
-- `cli`, to have the hook in sbatch; `controller = false`, to have none in the controller.
function hosts.slurm(folder, nodes, script, options)
  options = options or {}
  needs.program "ip"
  needs.user_namespace()
  system.write(folder .. "/nodes.conf", nodes)
  for name, is_wanted in pairs {
    ["job_submit.lua"] = options.controller ~= false,
    ["cli_filter.lua"] = options.cli,
  } do
    if is_wanted then
      system.write(folder .. "/" .. name, example(name, "slurm", folder, options.examples, options.release))
    end
  end
  return system.output {
    "env",
    "COMPUTE=" .. (options.compute or ""),
    "unshare",
    "--map-user=nobody",
    "--map-group=65534",
    "--keep-caps",
    "--net",
    system.checkout .. "/spec/support/slurm.sh",
    needs.toolkit(options.release or "slurm"),
    folder,
    script,
  }
end

-- Writes modulefiles by name into folder/modules, and gives the variables that name them to Lmod.
function hosts.modules(folder, modulefiles)
  needs.file "/usr/share/lmod/lmod/init/bash"
  for name, text in pairs(modulefiles) do
    system.write(("%s/modules/%s%s"):format(folder, name, text:find "^#%%Module" and "" or ".lua"), text)
  end
  return { MODULEPATH = folder .. "/modules" }
end

-- A folder with the example cluster's policy and inventory.
function hosts.cluster(policy)
  local folder = system.folder()
  system.write(folder .. "/fleet.json", system.read "spec/formats/inventory-1.json")
  system.write(folder .. "/policy.lua", policy or system.read "examples/policies/cluster.lua")
  return folder
end

return hosts
