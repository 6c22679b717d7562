-- What specs need of the machine. A spec that lacks something is pending, or under
-- `scripts/test --toolkits` a failure.
local system = require "spec.support.system"

local needs = {}

local function lacking(what)
  assert(not os.getenv "CUDACOMPAT_STRICT", "this spec needs " .. what)
  require "spec.support.pending"("needs " .. what)
end

local function cached(name)
  local path = ("%s/%s"):format(os.getenv "CUDACOMPAT_TOOLKITS", name)
  return system.exists(path .. ".fetched") and path
end

-- A folder of spec/toolkits.txt.
function needs.toolkit(name)
  return cached(name) or lacking(name .. " (scripts/test --toolkits fetches it)")
end

function needs.program(name)
  local found = system.run({ "sh", "-c", 'command -v "$0"', name }, { env = { PATH = os.getenv "PATH" } })
  return found.status == 0 and found.out:match "[^\n]+" or lacking(name)
end

function needs.file(path)
  return system.exists(path) and path or lacking(path)
end

-- An empty folder to fill with a machine's files.
function needs.machine()
  local root = system.folder "machine"
  local tried = system.run({ "true" }, { machine = root })
  return tried.status == 0 and root or lacking("user namespaces with overlay mounts: " .. tried.err)
end

-- Gives files to a user who is neither this one nor root.
function needs.stranger_to_own(path)
  return system.run({ "chown", "-R", "4242", path }).status == 0
    or lacking "root, to give files to another user"
end

function needs.user_namespace()
  return system.run({ "true" }, { unprivileged = true }).status == 0 or lacking "user namespaces"
end

-- A folder that holds the real cuda.h, from CUDA 12 or later.
function needs.headers()
  local found = require("cudacompat").find("cuda.h", { env = cached "conda-13.2" or nil, version = ">=12" })
  return found and found.path:match "^(.*)/"
    or lacking "CUDA's headers (scripts/test --toolkits fetches them)"
end

-- An environment with NVRTC and headers; false where the machine's own toolkit has to do.
function needs.nvrtc()
  return cached "wheel-13.0"
    or not require("cudacompat").find("nvrtc", { version = ">=11.1" })
      and lacking "NVRTC (scripts/test --toolkits fetches it)"
end

-- The start of a command that runs a script in spec/support/host.c.
function needs.host(mode, number, sanitizer)
  local built, lua = system.scratch .. "/host" .. (sanitizer or ""), system.interpreter:match "[^/]*$"
  if not system.exists(built) then
    local library = lua == "luajit" and { "-I/usr/include/luajit-2.1", "-lluajit-5.1" }
      or { "-I/usr/include/" .. lua, "-l" .. lua }
    local source = system.checkout .. "/spec/support/host.c"
    local result = system.run {
      "cc",
      "-D_GNU_SOURCE",
      "-g",
      source,
      "-o",
      built,
      "-pthread",
      "-ldl",
      library[1],
      library[2],
      sanitizer and "-fsanitize=" .. sanitizer,
    }
    if result.status ~= 0 then
      lacking("Lua as a library: " .. result.err)
    end
  end
  return { built, mode, tostring(number or 0) }
end

function needs.gpu()
  local gpus = system.lua("return cuda.devices() or {}", { env = needs.gpu_variables() }) -- sysfs may be hidden
  return gpus[1] and gpus or lacking "a GPU"
end

-- What a real GPU's host may need in order to find its driver and toolkit.
function needs.gpu_variables()
  local variables = {}
  for _, name in ipairs {
    "LD_LIBRARY_PATH",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_HOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PATH",
  } do
    variables[name] = os.getenv(name)
  end
  return variables
end

-- The variables that make the loader take the test driver. See spec/driver/driver.h.
function needs.driver(settings)
  local built = system.scratch .. "/test-driver.so"
  if not system.exists(built) then
    local sanitize = os.getenv "CUDACOMPAT_PRELOAD" and "-fsanitize=address,undefined" or ""
    local compile =
      'cc -std=c11 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror -shared -fPIC %s -isystem "$0" -Wl,-soname,libcuda.so.1 -o "$1" "$2"/spec/driver/*.c "$2"/spec/driver/linux/*.c -pthread'
    system.output { "sh", "-c", compile:format(sanitize), needs.headers(), built, system.checkout }
  end
  local folder, file = settings.folder or system.folder(), "libcuda.so." .. (settings.version or "580.65.06")
  system.write(folder .. "/" .. file, system.read(built))
  system.link(file, folder .. "/libcuda.so.1")
  return {
    LD_LIBRARY_PATH = folder,
    TEST_DRIVER_GPUS = settings.gpus or "NVIDIA GeForce RTX 3090:8.6:24576",
    TEST_DRIVER_CUDA = settings.cuda,
    TEST_DRIVER_FAULT = settings.fault,
    TEST_DRIVER_LOG = settings.log,
    TEST_DRIVER_OUTPUT = settings.output,
  }
end

return needs
