-- Makes a real failure on a machine of its own, and then runs only what cudacompat prints, as a user who is not root.
local environments = require "spec.support.environments"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local failures = {}

-- One shell does it all, since a fix may set variables. A fix that holds the command, amended, stands in its place.
local SESSION = [[
first_fix() { awk '/^(Or:|Also )/ { exit } is_fix && /^    / { print substr($0, 5); exit } /^(Fix|Try):/ { is_fix = 1 }' report; }
attempt() {
  if [ -n "$UNDER_RUN" ]; then cudacompat run -- bash -c "$COMMAND" 2>report >log; else bash -c "$COMMAND" >log 2>&1; fi
}
(set -e; eval "$PREPARE") >made 2>&1 || { cat made; echo "RESULT not made"; exit; }
eval "$SHELL_HAS"
attempt && { echo "RESULT never failed"; exit; }
for round in 1 2; do
  [ -n "$UNDER_RUN" ] || cudacompat explain --here log >report
  grep -a -i -m 4 -E 'error|fatal|not found' log | cut -c 1-400; tail -n 3 log | cut -c 1-300; grep -A 7 '^Verdict' report
  fix=$(first_fix)
  case $fix in '' | *sudo*) echo "RESULT no command"; exit ;; esac
  eval "$fix" >fixed 2>&1 && case $fix in *'cudacompat run'*) echo "RESULT cured in $round"; exit ;; esac
  tail -n 5 fixed; hash -r
  attempt && { echo "RESULT cured in $round"; exit; }
done
tail -n 12 log | cut -c 1-300; echo "RESULT not cured"
]]

local function python_for(case, home)
  local root = home .. "/env"
  if case.env == "bare" then
    system.output(
      { needs.program "python3", "-m", "venv", root },
      { env = { PATH = os.getenv "PATH", HOME = os.getenv "HOME" } }
    )
  elseif case.env then
    system.output { "cp", "-al", needs.toolkit(case.env), root }
  end
  return case.env and root
end

-- A case has its `command`, and may have: `files`; `toolkits`, of spec/toolkits.txt, which lie in /opt under the names given;
-- `env`, such a folder or "bare"; `make`, a script that prepares the rest; `shell`, what the user's shell has run;
-- `hide`, files that the machine lacks; `local_headers`, an environment whose headers are in /usr/local/include;
-- `under_run`, to fail under `cudacompat run`.
function failures.try(case)
  local machine, cache = needs.machine(), os.getenv "CUDACOMPAT_TOOLKITS"
  local home = system.make_folder(("%s/.trials/%s"):format(cache, machine:gsub("%W", "")))
  for name, folder in pairs(case.toolkits or {}) do
    system.link(needs.toolkit(folder), machine .. "/opt/" .. name)
  end
  local headers = case.local_headers
    and system.output {
      "sh",
      "-c",
      'ls -d "$0"/lib/*/site-packages/nvidia/cu13/include',
      needs.toolkit(case.local_headers),
    }
  if headers then
    system.output { "cp", "-rs", headers, system.make_folder(machine .. "/usr/local") }
  end
  for name, text in pairs(case.files or {}) do
    system.write(home .. "/" .. name, text)
  end
  for _, program in ipairs {
    needs.program "micromamba",
    needs.toolkit "uv" .. "/bin/uv",
    system.prefix .. "/bin/cudacompat",
  } do
    system.link(program, home .. "/bin/" .. program:match "[^/]*$")
  end
  local env = python_for(case, home)
  local session = system.run(
    { "unshare", "--user", "--map-user=1000", "--map-group=1000", "bash", "-c", SESSION },
    {
      machine = machine,
      hide = "/usr/local/include/* " .. (case.hide or ""),
      cwd = home,
      env = maps.merged(environments.network_settings(), {
        HOME = home,
        PATH = table.concat(lists.present(env and env .. "/bin", home .. "/bin", "/usr/bin:/bin"), ":"),
        VIRTUAL_ENV = env,
        UV_CACHE_DIR = cache .. "/.uv",
        MAMBA_ROOT_PREFIX = cache .. "/.mamba",
        TOOLKITS = cache,
        COMMAND = case.command,
        PREPARE = case.make or "",
        SHELL_HAS = case.shell or "",
        UNDER_RUN = case.under_run and "1" or "",
      }),
    }
  )
  system.output { "rm", "-rf", home }
  return session.out:match "RESULT ([^\n]*)" or "no result", session.out .. session.err
end

return failures
