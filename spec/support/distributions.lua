-- What scripts/package makes. Each platform's is built once in a run.
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local distributions = {}

local function made(target, pattern)
  local stamp = ("%s/packaged-%s"):format(system.scratch, target)
  if not system.exists(stamp) then
    needs.toolkit "sources"
    local env =
      { PATH = os.getenv "PATH", CUDACOMPAT_TOOLKITS = os.getenv "CUDACOMPAT_TOOLKITS", CI = os.getenv "CI" }
    system.write(stamp, system.run({ system.checkout .. "/scripts/package", target }, { env = env }).err)
  end
  local said = system.read(stamp)
  return system.checkout .. "/" .. assert(said:match("wrote (dist/%S+" .. pattern .. ")\n"), said)
end

function distributions.wheel(target)
  return made(target, "%.whl")
end

-- The archive's own folder.
function distributions.unpacked(target, folder)
  folder = folder or system.folder "un packed"
  local archive = made(target, target == "windows" and "%.zip" or "%.tar%.gz")
  system.output(
    target == "windows" and { "unzip", "-q", archive } or { "tar", "-xf", archive },
    { cwd = folder }
  )
  return folder .. "/" .. archive:match "([^/]*_?%d%d)%.[%l.]+$"
end

return distributions
