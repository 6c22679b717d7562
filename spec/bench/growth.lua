-- How much longer four times the input takes. Work that is linear takes at most four times as long.
local bench = require "spec.bench.bench"
local clock = require("cudacompat.base.core").clock
local system = require "spec.support.system"

local function numbered(count, pattern)
  local lines = {}
  for index = 1, count do
    lines[index] = pattern:gsub("@", index)
  end
  return table.concat(lines, "\n") .. "\n"
end

local function checking(pattern)
  return function(count)
    local path = system.write(system.folder() .. "/requirements.txt", numbered(count, pattern))
    return { "check", "--requirement", path, "--gpu", "A100", "--driver", "580.65.06" }
  end
end

local function evaluating(count)
  local folder = system.folder()
  local script = "#!/bin/sh\n"
    .. numbered(count, "#SBATCH --job-name=j@ --gres=gpu:1")
    .. "module load cuda\n"
  return {
    "policy",
    "evaluate",
    system.checkout .. "/spec/formats/policy-1.lua",
    "--inventory",
    system.checkout .. "/spec/formats/inventory-1.json",
    "--script",
    system.write(folder .. "/job.sh", script),
  }
end

local function built(code, path, ...)
  local source = system.write(system.folder() .. "/a.c", code)
  system.make_folder(path:match "^(.*)/")
  system.output {
    "cc",
    "-shared",
    "-fPIC",
    source,
    "-o",
    path,
    "-Wl,--no-as-needed,-soname," .. path:match "[^/]*$",
    ...,
  }
  return path
end

local function with_broken_extensions(count)
  local env = system.folder()
  local site = env .. "/lib/python3.12/site-packages/"
  local function install(name, version, file)
    local info = ("%s%s-%s.dist-info/"):format(site, name, version)
    system.write(info .. "METADATA", "Name: " .. name .. "\n")
    system.write(info .. "RECORD", ("%s/%s,,\n"):format(name, file))
    system.write(site .. name .. "/__init__.py", "")
  end
  system.write(site .. "torch/version.py", "__version__ = '2.6.0+cu124'\ncuda = '12.4'\n")
  local c10 = built("int tensor;", site .. "torch/lib/libc10.so")
  built("int init;", site .. "torch/lib/libtorch_global_deps.so", c10, "-Wl,-rpath,$ORIGIN")
  install("torch", "2.6.0+cu124", "lib/libc10.so")
  local extension = system.read(built("extern int gone; int *use = &gone;", env .. "/_C.so", c10))
  for index = 1, count do
    install("addon" .. index, "1.0", "_C.so")
    system.write(("%saddon%d/_C.so"):format(site, index), extension)
  end
  return { "doctor", "--env", env, "--gpu", "A100", "--driver", "580.65.06" }
end

for _, case in ipairs {
  { "#SBATCH lines", 1500, evaluating },
  { "broken extensions", 250, with_broken_extensions },
  { "one requirement, repeated", 2000, checking "torch==2.6.0" },
  { "different bounds on one package", 2000, checking "torch>=1.0.@" },
  { "different pins of one package", 2000, checking "torch==2.6.@" },
  { "companions", 2000, checking "torchvision>=0.1.@\ntorchaudio" },
} do
  local function milliseconds(count)
    local words, least = { bench.command, table.unpack(case[3](count)) }, math.huge
    for _ = 1, 3 do
      local start = clock()
      local result = system.run(words, { product = true })
      assert(result.out ~= "", result.err)
      least = math.min(least, 1000 * (clock() - start))
    end
    return least
  end
  local small, large = milliseconds(case[2]), milliseconds(4 * case[2])
  bench.report(
    "growth: " .. case[1],
    large / small,
    "<= 5",
    "%d in %.0f ms, %d in %.0f ms",
    case[2],
    small,
    4 * case[2],
    large
  )
end
