-- Doubles for layouts that cannot be installed here. Their libraries are real ELF files.
local system = require "spec.support.system"

local fixtures = {}

local function compile(path, source, options)
  local words =
    { "cc", "-fPIC", "-x", "c", "-", "-x", "none", "-o", path, "-Wl,--no-as-needed,--allow-shlib-undefined" }
  for _, option in ipairs(options) do
    words[#words + 1] = option
  end
  system.make_folder(path:match "^(.*)/")
  system.output(words, { input = source })
  return path
end

local function link_options(spec, options)
  for _, needed in ipairs(spec.needs or {}) do
    options[#options + 1] = needed
  end
  if spec.rpath or spec.runpath then
    options[#options + 1] = spec.rpath and "-Wl,--disable-new-dtags" or "-Wl,--enable-new-dtags"
    options[#options + 1] = "-Wl,-rpath," .. (spec.rpath or spec.runpath)
  end
  return options
end

local function calls(names)
  local source = {}
  for index, name in ipairs(names or {}) do
    source[index] = ("void %s(void); void (*use%d)(void) = %s;"):format(name, index, name)
  end
  return table.concat(source)
end

-- spec: soname, exports, imports, needs (files to link with), rpath, runpath, versioned.
function fixtures.library(path, spec)
  spec = spec or {}
  local soname = spec.soname or path:match "[^/]*%.so%.%d+" or path:match "[^/]*$"
  local source = "int filler;" .. calls(spec.imports)
  for _, name in ipairs(spec.exports or {}) do
    source = ("%s void %s(void) {}"):format(source, name)
  end
  return compile(
    path,
    source,
    link_options(
      spec,
      { "-shared", "-Wl,-soname," .. soname, spec.versioned and "-Wl,--default-symver" or nil }
    )
  )
end

function fixtures.program(path, spec)
  return compile(path, calls(spec.imports) .. "int main(void) { return 0; }", link_options(spec, {}))
end

-- A library that makes the file `mark` as soon as it is loaded.
function fixtures.marking_library(path, mark, more_code)
  local source =
    '#include <stdio.h>\n__attribute__((constructor)) static void mark(void) { fclose(fopen(%q, "w")); }'
  return compile(
    path,
    source:format(mark) .. (more_code or ""),
    { "-shared", "-Wl,-soname," .. path:match "[^/]*$" }
  )
end

-- A folder with a file for each module that cudacompat or Lua might look for there. Each makes the file "ran".
function fixtures.strangers_folder()
  local folder = system.folder "downloads"
  local names = "argparse dkjson lpeg lfs jit ffi utf8 bit32 cudacompat cudacompat/init cudacompat/core cudacompat/cli "
    .. "cudacompat/hosts/lmod cudacompat/hosts/slurm cudacompat/base/lists cudacompat/base/search_paths luarocks/loader"
  local library = system.read(fixtures.marking_library(folder .. "/loadall.so", folder .. "/ran"))
  for name in names:gmatch "%S+" do
    system.write(("%s/%s.lua"):format(folder, name), ("io.open(%q, 'w'):close()"):format(folder .. "/ran"))
    system.write(("%s/%s.so"):format(folder, name), library)
  end
  return folder
end

function fixtures.script(path, text)
  system.output { "chmod", "+x", system.write(path, text) }
  return path
end

-- It answers `nvcc --version` and CMake's question for its root, as the real one does.
function fixtures.nvcc(path, version)
  local banner = ("Cuda compilation tools, release %s, V%s"):format(version:match "^%d+%.%d+", version)
  return fixtures.script(path, ('#!/bin/sh\necho "%s"\n'):format(banner))
end

function fixtures.headers(folder, version)
  local major, minor = version:match "^(%d+)%.(%d+)"
  system.write(folder .. "/cuda.h", ("#define CUDA_VERSION %d\n"):format(major * 1000 + minor * 10))
  system.write(folder .. "/cuda_runtime.h", "/* the runtime */\n")
end

-- NVRTC, its builtins and the runtime, named as NVIDIA's installer names them.
function fixtures.libraries(folder, version)
  local major, release = version:match "^%d+", version:match "^%d+%.%d+"
  for stem, suffix in pairs { nvrtc = major, ["nvrtc-builtins"] = release, cudart = major } do
    local soname, file = ("lib%s.so.%s"):format(stem, suffix), ("lib%s.so.%s"):format(stem, version)
    fixtures.library(folder .. "/" .. file, { soname = soname, runpath = "$ORIGIN" })
    system.link(file, folder .. "/" .. soname)
  end
end

-- A whole toolkit in NVIDIA's layout.
function fixtures.toolkit(root, version)
  local target = ("targets/%s-linux"):format(system.output { "uname", "-m" })
  fixtures.libraries(("%s/%s/lib"):format(root, target), version)
  fixtures.headers(("%s/%s/include"):format(root, target), version)
  system.link(target .. "/lib", root .. "/lib64")
  system.link(target .. "/include", root .. "/include")
  for _, tool in ipairs { "bin/nvcc", "bin/ptxas", "nvvm/bin/cicc" } do
    fixtures.nvcc(root .. "/" .. tool, version)
  end
  system.write(root .. "/nvvm/libdevice/libdevice.10.bc", "BC")
  return root
end

-- What sysfs and procfs show of a card, and of the kernel module if `card.module` is its version.
function fixtures.card(machine, card)
  local address = card.pci or "0000:1a:00.0"
  local device = ("%s/sys/bus/pci/devices/%s"):format(machine, address)
  system.write(device .. "/vendor", "0x10de\n")
  system.write(device .. "/class", (card.class or "0x030000") .. "\n")
  system.write(device .. "/device", ("0x%s\n"):format(card.id))
  local holder = card.holder or card.module and "nvidia"
  if holder then
    system.link(system.folder(holder), device .. "/driver")
  end
  if card.module then
    local line = card.open and "NVIDIA UNIX Open Kernel Module for x86_64  %s  Release Build  (builder@host)"
      or "NVIDIA UNIX x86_64 Kernel Module  %s"
    system.write(
      machine .. "/proc/driver/nvidia/version",
      ("NVRM version: " .. line .. "  Wed Nov 30 06:39:21 UTC 2022\nGCC version:  gcc version 12.2.0\n"):format(
        card.module
      )
    )
    local information =
      "Model: \t\t %s\nIRQ:   \t\t 33\nGPU UUID: \t GPU-a0b1c2d3-e4f5-0617-2839-4a5b6c7d8e9f\n"
    system.write(
      ("%s/proc/driver/nvidia/gpus/%s/information"):format(machine, address),
      information:format(card.name or "Unknown")
    )
  end
end

return fixtures
