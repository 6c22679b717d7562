-- What compile makes of a source, held against nvcc. Both fold each constant into the PTX.
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local new_random = require "spec.support.random"
local system = require "spec.support.system"

local function constants_in(ptx)
  local constants = {}
  for name, value in ptx:gmatch "%.global [^\n]- (is_[%w_]+)([^\n;]*);" do
    constants[name] = value:match "= (.*)" or "0"
  end
  return constants
end

local function by_nvcc(path, ...)
  local nvcc = needs.toolkit "conda-12.9" .. "/bin/nvcc"
  return constants_in(
    system.output { nvcc, "-ptx", "-arch=compute_80", "-std=c++17", "-o", "/dev/stdout", path, ... }
  )
end

local function by_nvrtc(source, toolkit, options)
  local compiled =
    assert(cuda.compile(source, maps.merged({ arch = "compute_80", env = needs.toolkit(toolkit) }, options)))
  return constants_in(compiled.ptx), compiled.log
end

local TYPE_NUMBERS = "template <class> struct number_of { enum { value = -1 }; };\n"
for number, name in ipairs {
  "signed char",
  "unsigned char",
  "short",
  "unsigned short",
  "int",
  "unsigned",
  "long",
  "unsigned long",
  "long long",
  "unsigned long long",
  "float",
  "double",
} do
  TYPE_NUMBERS = ("%stemplate <> struct number_of<%s> { enum { value = %d }; };\n"):format(
    TYPE_NUMBERS,
    name,
    number
  )
end

local function constant(name, expression, type)
  return ("__device__ %s is_%s = %s;\n"):format(type or "long long", name:gsub("%W", "_"), expression)
end

local function of_type(name)
  return constant(name, ("number_of<%s>::value"):format(name))
end

local function if_defined(name)
  return ("#ifdef %s\n%s#endif\n"):format(name, constant(name .. "_defined", 1))
end

-- Its value, its type, and what a condition makes of it.
local function of_macro(name, is_function)
  local use = is_function and name .. "(1)" or name
  local is_float = name:find "^M" or name:find "^[FD][LB][TL]_"
  return if_defined(name)
    .. constant(name, use, is_float and "double" or nil)
    .. constant(name .. "_type", ("number_of<decltype(%s)>::value"):format(use))
    .. (is_float and "" or ("#if %s > 127\n%s#endif\n"):format(use, constant(name .. "_large", 1)))
end

local function macros_of(...)
  local probes = {}
  for _, piece in ipairs { ... } do
    for name, bracket in core.stand_ins()[piece .. "_macros.h"]:gmatch "#define ([%w_]+)(%(?)" do
      probes[#probes + 1] = of_macro(name, bracket ~= "")
    end
  end
  return probes
end

local function integer_types(namespace)
  local probes = {}
  for _, kind in ipairs { "int", "uint", "int_least", "uint_least", "int_fast", "uint_fast" } do
    for _, bits in ipairs {
      "8",
      "16",
      "32",
      "64",
      not kind:find "_" and "ptr" or nil,
      not kind:find "_" and "max" or nil,
    } do
      probes[#probes + 1] = of_type(("%s%s%s_t"):format(namespace, kind, bits))
    end
  end
  return probes
end

local function layouts(...)
  return lists.map({ ... }, function(type)
    return constant(type, ("100 * sizeof(%s) + alignof(%s)"):format(type, type))
  end)
end

local WITHOUT_HEADER = macros_of("host", "limit", "math", "stdio", "stdlib")

local probes_by_header = {
  ["stdint.h"] = lists.join(integer_types "", macros_of "integer"),
  cstdint = integer_types "std::",
  ["inttypes.h"] = {
    constant("PRId64", "sizeof PRId64"),
    constant("PRIu8", "sizeof PRIu8"),
    constant("PRIxPTR", "sizeof PRIxPTR"),
  },
  ["float.h"] = macros_of "float",
  climits = {},
  ["math.h"] = { constant("HUGE_VAL", "HUGE_VAL", "double"), constant("INFINITY", "INFINITY", "float") },
  ["stdlib.h"] = {},
  ["endian.h"] = {},
  ["sys/types.h"] = lists.map(lists.words "u_char ushort uint ulong u_int64_t ssize_t", of_type),
  cstddef = { of_type "std::size_t", of_type "std::ptrdiff_t" },
  complex = layouts("std::complex<float>", "std::complex<double>"),
  array = layouts("std::array<char, 3>", "std::array<double, 2>"),
  utility = layouts "std::pair<char, double>",
  tuple = layouts "std::tuple<char, int, short>",
  limits = {
    constant("limits", "std::numeric_limits<unsigned long>::digits + std::numeric_limits<char>::is_signed"),
  },
  ["cuda/std/cstdint"] = integer_types "cuda::std::",
  ["cuda/std/complex"] = layouts "cuda::std::complex<float>",
  ["cuda/std/type_traits"] = {},
  ["cuda_pipeline.h"] = { constant("pipeline", "number_of<uint64_t>::value") },
  ["cuda_awbarrier.h"] = { of_type "__mbarrier_t" },
  ["cooperative_groups.h"] = {},
}

local function program(random, count)
  local names, includes, probes = maps.sorted_keys(probes_by_header), {}, WITHOUT_HEADER
  for index = 1, count do
    local name = table.remove(names, 1 + random.below(#names))
    includes[index], probes = ("#include <%s>\n"):format(name), lists.join(probes, probes_by_header[name])
  end
  return table.concat(includes) .. TYPE_NUMBERS .. table.concat(probes), table.concat(includes)
end

describe("the names that stand-ins supply have nvcc's values #once", function()
  local toolkits = { "wheel-12.4", "conda-12.9", "wheel-13.0", "conda-13.2" }
  local first, last = (os.getenv "CUDACOMPAT_SEEDS" or "1-4"):match "(%d+)%-(%d+)"
  for seed = tonumber(first), tonumber(last) do
    it("in the program of seed " .. seed, function()
      local random = new_random(104729 * seed)
      local source, includes =
        program(random, ({ #maps.sorted_keys(probes_by_header), 0, 3, 7 })[(seed - 1) % 4 + 1])
      local expected = by_nvcc(system.write(system.folder() .. "/program.cu", source))
      assert.is_true(#maps.sorted_keys(expected) > 150)
      for _, toolkit in ipairs(toolkits) do
        local constants, log = by_nvrtc(source, toolkit)
        local differing = lists.filter_map(maps.sorted_keys(maps.merged(expected, constants)), function(name)
          return constants[name] ~= expected[name]
            and ("%s: %s, not %s"):format(name, tostring(constants[name]), tostring(expected[name]))
        end)
        assert.equal(
          "",
          table.concat(differing, "\n") .. (log:match "[^\n]*redefinition[^\n]*" or ""),
          toolkit .. "\n" .. includes
        )
      end
    end)
  end

  it("also through another macro, and in a header", function()
    local folder = system.folder()
    system.write(
      folder .. "/order.h",
      "#define ORDER BYTE_ORDER\n#if ORDER == \\\n BIG_ENDIAN\n#define BIG 1\n#else\n#define BIG 0\n#endif\n"
    )
    local source = '#include "order.h"\n' .. constant("big", "BIG + 2")
    assert.same({ is_big = "2" }, (by_nvrtc(source, "wheel-13.0", { include = { folder } })))
  end)

  it("and stay free for a source that uses them for something else", function()
    local source = "enum { BIG_ENDIAN = 7 };\n" .. constant("mine", "BIG_ENDIAN")
    assert.same({ is_mine = "7" }, (by_nvrtc(source, "wheel-13.0")))
  end)

  it("unless a source for NVRTC declares its own 64-bit types", function()
    local source = "typedef long long int64_t;\n#include <stdint.h>\n#include <cuda/std/limits>\n"
    for _, toolkit in ipairs(toolkits) do
      assert.same({ is_int64_t = "9" }, (by_nvrtc(source .. TYPE_NUMBERS .. of_type "int64_t", toolkit)))
    end
  end)

  it("and std::complex computes", function()
    local source = [[
      #include <complex>
      using namespace std;
      __global__ void k(complex<float> *z, float *r) {
        z[0] *= z[1]; z[0] += 1.f; z[1] = 2.f * conj(z[0]) / (z[1] - 1.f) + polar(1.f, *r) + pow(z[0], 2.f) - exp(-z[1]);
        *r = z[0] != z[1] && z[0] == 1.f ? abs(z[0]) : norm(z[1]) + arg(z[0]);
      }
      constexpr complex<float> product = complex<float>(1, 2) + complex<float>(3, 4);
    ]] .. constant("sum", "10 * product.real() + product.imag()")
    for _, toolkit in ipairs(toolkits) do
      assert.same({ is_sum = "46" }, (by_nvrtc(source, toolkit)))
    end
  end)
end)

describe("a file's includes are sought as nvcc seeks them #once", function()
  for seed = 1, 4 do
    it("in the tree of seed " .. seed, function()
      local random, root, lines = new_random(7919 * seed), system.folder(), { "#include <lib/lib.h>\n" }
      local library = {}
      for number = 1, 12 do
        local name = number == 1 and "time.h" or ("config%d.h"):format(number)
        for place, folder in ipairs { "source", "first", "first/lib", "second" } do
          if place == 4 and number > 1 or random.below(2) == 0 and (place == 1 or number > 1) then
            system.write(("%s/%s/%s"):format(root, folder, name), constant("n" .. number, place))
          end
        end
        table.insert(
          random.pick { lines, library },
          random.pick({ '#include "%s"\n', "#include <%s>\n" }):format(name)
        )
      end
      system.write(root .. "/first/lib/lib.h", table.concat(library))
      local path = system.write(root .. "/source/k.cu", table.concat(lines))
      local folders = { "-I", root .. "/first", "-I", root .. "/second" }
      local words =
        { "compile", path, "-o", root .. "/k.ptx", "--arch", "sm_80", "--env", needs.toolkit "wheel-13.0" }
      assert.equal("", system.cli(lists.join(words, folders)).err)
      assert.same(
        by_nvcc(path, (table.unpack or unpack)(folders)),
        constants_in(system.read(root .. "/k.ptx"))
      )
    end)
  end
end)

describe("a define", function()
  it("keeps a number's value, and whether it is a float", function()
    local numbers =
      { A = 2 ^ 53, B = 2 ^ 63, C = 1e15 + 0.5, D = -(2 ^ 60), E = 1e100, F = math.mininteger or -3, G = 7 }
    local source = TYPE_NUMBERS
    for name in pairs(numbers) do
      source = source .. constant(name, ("number_of<decltype(%s)>::value == 12"):format(name))
    end
    source = source .. constant("quotient", "1e30 * (1 / A)") .. constant("negative", "F < 0")
    assert.same({
      is_A = "1",
      is_B = "1",
      is_C = "1",
      is_D = "1",
      is_E = "1",
      is_F = "0",
      is_G = "0",
      is_negative = "1",
      is_quotient = "111022302462515",
    }, (by_nvrtc(source, "wheel-13.0", { defines = numbers })))
  end)
end)

describe("a mistake costs few compiles:", function()
  local function compiles(source, kernel)
    return system.lua(
      ([[
      local core, count = require "cudacompat.core", 0
      local compile = core.compile
      function core.compile(order)
        count = count + 1
        return compile(order)
      end
      local _, message = cuda.compile(%q, { arch = "compute_80", kernels = { %q } })
      return count, message
    ]]):format(source, kernel),
      { env = { VIRTUAL_ENV = needs.nvrtc() or nil } }
    )
  end

  it("two for a misspelt kernel", function()
    local count, message = compiles(
      "#include <algorithm>\nusing namespace std;\n__device__ int g;\n__global__ void scale() {}",
      "scael"
    )
    assert.equal(2, count)
    assert.equal("there is no kernel 'scael'; did you mean scale?", message)
  end)

  it("one for a misspelt variable", function()
    assert.equal(1, (compiles("__global__ void k(int *x) { *x = conut; }", "k")))
  end)

  it("three for a misspelt kernel in a source that leans on nvcc", function()
    local count, message = compiles("__global__ void scale(uint *x) {}", "scael")
    assert.equal(3, count)
    assert.not_matches("uint", message)
  end)
end)

describe("the cache", function()
  local env, include

  local function value(source, options)
    return system.lua(
      ([[
      local compiled = assert(cuda.compile(%q, { arch = "compute_80", options = { %s } }))
      return compiled.ptx:match "value = (%%d+)", compiled.cached
    ]]):format(source .. "\n__device__ int value = VALUE;", options or ""),
      { env = { VIRTUAL_ENV = env } }
    )
  end

  before_each(function()
    env = system.folder() .. "/env"
    system.output { "cp", "-Rs", needs.toolkit "wheel-13.0", env }
    include = system.output { "find", env, "-path", "*/cu13/include" }
    system.output {
      "sh",
      "-c",
      'cd "$0"/../lib && for file in libnvrtc*; do cp -L --remove-destination "$(readlink "$file")" .; done',
      include,
    }
  end)

  for _, name in ipairs { "mylib/n.h", "n.h", "cccl/cuda/n.h" } do
    it("sees an edit of " .. name .. " inside a toolkit", function()
      local source = ("#include <%s>"):format(name:gsub("^cccl/", "") .. "")
      system.write(include .. "/" .. name, "#define VALUE 1\n")
      value(source)
      assert.same({ "1", true }, { value(source) })
      system.write(include .. "/" .. name, "#define VALUE 2\n")
      assert.same({ "2", false }, { value(source) })
    end)
  end

  it("sees an edit under a folder that an option names after a blank", function()
    local folder = system.folder()
    for _, number in ipairs { "1", "2" } do
      system.write(folder .. "/n.h", "#define VALUE " .. number)
      assert.equal(number, (value("#include <n.h>", ("%q"):format(" -I" .. folder))))
    end
  end)
end)
