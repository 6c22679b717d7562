-- The host compilers that each toolkit takes, and pairs that pass its checks and still fail. Sources: each
-- toolkit's crt/host_config.h and install guide; Microsoft's yvals_core.h; and as named in the rows.
local core = require "cudacompat.base.core"

local host_compilers = {}

---@class cudacompat.Compiler
---@field family "gcc"|"clang"|"msvc"
---@field version? string MSVC's is the compiler's, such as 19.36
---@field path? string
---@field glibc? string that of its own sysroot, whose headers it takes in the place of the system's
---@field studio? string the folder of the Visual Studio that MSVC is part of
---@field integrated? string[] the toolkits that this Visual Studio can build projects with

---@alias cudacompat.CompilerLimits { gcc?: string, clang?: string, msvc?: string } ranges

-- From this toolkit on: gcc, clang and MSVC. The headers have no lower bound for the first two.
-- stylua: ignore
local rows = {
  { "7.5",  "<=4.9", nil,    ">=16, <=18" },        { "8.0",  "<=5",  "<=3.9", nil },
  { "9.0",  "<=6",  "<=3.9", ">=16, <=19.11" },     { "9.1",  "<=6",  "<=4",   ">=16, <=19.11" },
  { "9.2",  "<=7",  "<=5",   ">=16, <=19.13" },     { "10.0", "<=7",  "<=6",   ">=17, <=19.16" },
  { "10.1", "<=8",  "<=8",   ">=17, <=19.29" },     { "11.0", "<=9",  "<=9",   ">=17, <=19.29" },
  { "11.1", "<=10", "<=10",  ">=17, <=19.29" },     { "11.2", "<=10", "<=11",  ">=19.10, <=19.29" },
  { "11.4", "<=11", "<=12",  ">=19.10, <=19.29" },  { "11.6", "<=11", "<=13",  ">=19.10, <=19.39" },
  { "11.8", "<=11", "<=14",  ">=19.10, <=19.39" },  { "12.0", "<=12", "<=14",  ">=19.10, <=19.39" },
  { "12.1", "<=12", "<=15",  ">=19.10, <=19.39" },  { "12.2", "<=12", "<=16",  ">=19.10, <=19.39" },
  { "12.4", "<=13", "<=17",  ">=19.10, <=19.49" },  { "12.6", "<=13", "<=18",  ">=19.10, <=19.49" },
  { "12.8", "<=14", "<=19",  ">=19.10, <=19.49" },  { "13.0", "<=15", "<=20",  ">=19.20, <=19.49" },
  { "13.1", "<=15", "<=21",  ">=19.20, <=19.49" },  { "13.2", "<=15", "<=21",  ">=19.20, <=19.59" },
  { "13.4", "<=16", "<=22",  ">=19.20, <=19.59" },
  { "13.6" },
}

---@param release string
---@return cudacompat.CompilerLimits
function host_compilers.limits(release)
  local limits = {}
  for _, row in ipairs(rows) do
    if core.satisfies(release, ">=" .. row[1]) then
      limits = { gcc = row[2], clang = row[3], msvc = row[4] }
    end
  end
  return limits
end

---The last of each generation that toolkits tell apart, newest first: the candidates for a fix.
host_compilers.versions = {
  gcc = { "16", "15", "14", "13", "12", "11", "10", "9", "8", "7", "6", "5", "4.9" },
  clang = { "22", "21", "20", "19", "18", "17", "16", "15", "14", "13", "12", "11", "10", "9", "8", "6" },
  msvc = { "19.51", "19.50", "19.44", "19.39", "19.33", "19.29", "19.28", "19.16", "19.13", "19.11", "19.00" },
}

---@class cudacompat.KnownBad
---@field cuda string a range
---@field reason string
---@field gcc? string
---@field msvc? string
---@field glibc? string
---@field declared? string it is cured where the toolkit declares this function noexcept
---@field includes? string it strikes only code that includes this library, as some frameworks' extensions do
---@field os? string
---@field by_source? boolean only some sources show it
---@field sometimes? boolean it is seen seldom, or only with some of the toolkit's updates
---@field fix_by_hand? string beside another toolkit or compiler
---@field message? string[] phrases that show it in a log
---@field near? string a pattern for the text around such a phrase, squeezed, with a "|" in the phrase's place
---@field in_log? string in the place of the reason, where the message is that of other rows too
---@field general_fix? string for a log that names no versions to try fixes on

---@type cudacompat.KnownBad[]
host_compilers.known_bad = {
  { -- pytorch/pytorch issue 69460
    cuda = ">=11.5, <=11.6",
    os = "windows",
    by_source = true,
    includes = "pybind11",
    reason = 'A bug in nvcc 11.5 and 11.6 fails on pybind11\'s cast.h ("Tuple"). Another MSVC does not cure it.',
    fix_by_hand = "Keep pybind11 out of the .cu files: include ATen/ATen.h there in place of torch/extension.h.",
    message = { 'too few arguments for template template parameter "Tuple"' },
    general_fix = "Build with CUDA 11.7 or 11.8, and see that CUDA_PATH and PATH lead to that nvcc.",
  },
  {
    cuda = "<=11.5",
    msvc = ">=19.34",
    reason = "From 19.34, Microsoft's standard library refuses CUDA before 11.6 (STL1002).",
  },
  {
    cuda = "<=12.3",
    msvc = ">=19.41",
    reason = "From 19.41, Microsoft's standard library refuses CUDA before 12.4 (STL1002).",
  },
  {
    cuda = "<=13.1",
    msvc = ">=19.51",
    reason = "From 19.51, Microsoft's standard library refuses CUDA before 13.2 (STL1002).",
  },
  {
    cuda = "10.1",
    msvc = "19.29",
    sometimes = true,
    reason = "Microsoft's standard library refuses CUDA before 10.1 Update 2 (STL1002).",
  },
  {
    cuda = "11.2",
    msvc = "19.29",
    sometimes = true,
    reason = "nvcc 11.2 has been seen to fail on <xutility> of MSVC 19.29.",
  },
  { -- Spack's CUDA build system; NVlabs/instant-ngp issue 119
    cuda = ">=11.4, <=11.5",
    gcc = "11, !=11.1",
    by_source = true,
    reason = 'nvcc 11.4 and 11.5 fail on <functional> of gcc 11 ("parameter packs not expanded").',
    message = { "parameter packs not expanded with" },
    near = "std_function%.h.*|",
    in_log = "nvcc 11.4 to 11.6.0 fails on <functional> of gcc 11.",
    general_fix = "Name g++-10 as the host compiler, or use a newer toolkit; Ubuntu's /usr/bin/nvcc may be the one that runs.",
  },
  {
    cuda = "11.6, <=11.6.55",
    gcc = "11, !=11.1",
    sometimes = true,
    reason = 'nvcc 11.6.55, the first of 11.6, fails on <functional> of gcc 11 ("parameter packs not expanded").',
  },
  {
    cuda = ">=11.1, <=11.3",
    gcc = "10",
    sometimes = true,
    reason = "Spack refuses gcc 10 with these toolkits; others accept the pair.",
  },
  { cuda = "9.1", gcc = "6", sometimes = true, reason = "nvcc 9.1 fails on some uses of <tuple> of gcc 6." },
  { -- pybind/pybind11 issue 4606
    cuda = ">=12.1, <=12.2",
    gcc = "12",
    includes = "pybind11",
    sometimes = true,
    reason = 'With gcc 12, these nvccs fail on cast.h of pybind11 from before October 2023 ("expected template-name").',
    message = { "expected template-name before" },
    near = "cast%.h.*|",
    general_fix = "Upgrade pybind11 to 2.12 or later, or the PyTorch that brings it.",
  },
  { -- NVIDIA/cuda-samples issue 378
    cuda = "<=12.9",
    glibc = ">=2.41",
    declared = "sinpi",
    reason = "glibc 2.41 declares sinpi and cospi in a way that this toolkit's header contradicts. Another gcc does not cure it.",
    fix_by_hand = "Mark sinpi, sinpif, cospi and cospif noexcept in the toolkit's crt/math_functions.h.",
    message = { "exception specification is incompatible with that of previous function" },
    near = "|[sc][io][ns]pi",
    general_fix = "Use CUDA 13.0 or later.",
  },
  { -- NixOS/nixpkgs pull request 484031
    cuda = "<=13.1",
    glibc = ">=2.42",
    declared = "rsqrt",
    reason = "glibc 2.42 declares rsqrt in a way that this toolkit's header contradicts. Another gcc does not cure it.",
    fix_by_hand = "Mark rsqrt and rsqrtf noexcept in the toolkit's crt/math_functions.h and .hpp.",
    message = { "exception specification is incompatible with that of previous function" },
    near = "|rsqrt",
    general_fix = "Use CUDA 13.2 or later.",
  },
}

local families = {
  gcc = "gcc",
  ["g++"] = "gcc",
  gnu = "gcc",
  clang = "clang",
  ["clang++"] = "clang",
  msvc = "msvc",
  cl = "msvc",
}

---@param text string such as "gcc-13", or MSVC by its toolset, "msvc-14.36", or its compiler, "msvc-19.36"
---@return cudacompat.Compiler?
function host_compilers.parse(text)
  local name, version = core.lower(text):match "^%s*([%a+]+)[-=@ ]*(%d[%d.]*)%s*$"
  local family = families[name]
  if family == "msvc" then
    local major, minor = version:match "^(1[49])%.?(%d%d?)%f[%D]"
    version = major and ("19.%s"):format(#minor == 1 and minor .. "0" or minor)
  end
  return family and version and core.satisfies(version, "0") ~= nil and { family = family, version = version }
    or nil
end

return host_compilers
