local cuda = require "cudacompat"
local needs = require "spec.support.needs"
local new_random = require "spec.support.random"
local system = require "spec.support.system"

local function value(source, folders, cache)
  local options = { env = needs.nvrtc() or nil, arch = "compute_80", include = folders, cache = cache }
  local compiled, message = cuda.compile(source .. "\n__device__ int value = VALUE;", options)
  return compiled and compiled.ptx:match "value = (%d+)" or message:match "error[^\n]*",
    compiled and compiled.cached
end

local includes = {
  '#include "%s"\n',
  "#include <%s>\n",
  '// \0\n#include "%s"\n',
  '/* \0 */ #include "%s"\n',
  '#inc\\\nlude \\\r\n  "%s"\n',
  '#  /* here */ include "%s"\r\n',
  '%%:include "%s"\n',
  '#define NAME "%s"\n#include NAME\n',
  '\239\187\191#include "%s"\n',
  '// old Mac\r#include "%s"\r',
}

describe("the cache, held against uncached compiles", function()
  for seed = 1, 3 do
    it("agrees over random edits of a tree of headers, from seed " .. seed, function()
      local random, root, hits = new_random(7919 * seed), system.folder(), 0
      local function point_at(folder)
        system.output { "ln", "-sfn", folder, root .. "/inc/lib" }
      end
      local function write_libs(form)
        system.write(root .. "/a/lib.h", form:format "impl.h")
        system.write(root .. "/b/lib.h", form:format "impl.h")
      end
      local places = { "a", "b", "inc", "first" }
      for index, place in ipairs(places) do
        system.write(("%s/%s/impl.h"):format(root, place), "#define VALUE " .. index)
      end
      write_libs(includes[1])
      point_at "../a"
      for step = 1, 70 do
        local edit, impl = random.below(7), ("%s/%s/impl.h"):format(root, random.pick(places))
        if edit <= 1 then
          point_at(random.pick { "../a", "../b" })
        elseif edit == 2 then
          write_libs(random.pick(includes))
        elseif edit <= 4 then
          system.write(impl, "#define VALUE " .. 100 + step)
        elseif edit == 5 then
          os.remove(impl)
        end
        local folders = { root .. "/first", root .. "/inc" }
        local cached, hit = value("#include <lib/lib.h>", folders)
        assert.equal(value("#include <lib/lib.h>", folders, false), cached, "at step " .. step)
        hits = hits + (hit and 1 or 0)
      end
      assert.is_true(hits > 3)
    end)
  end
end)

describe("text as editors save it", function()
  it("compiles as a source, and as a header that includes its own neighbour", function()
    for _, variant in ipairs { { "", "\r" }, { "", "\r\n" }, { "\239\187\191", "\n" } } do
      local root = system.folder()
      local function saved(text)
        return variant[1] .. text:gsub("\n", variant[2])
      end
      system.write(root .. "/impl.h", "#define VALUE 1")
      system.write(root .. "/deep/impl.h", saved "// the one\n#pragma once\nconstexpr int VALUE = 2;\n")
      system.write(root .. "/deep/lib.h", saved '// a library\n#include "impl.h"\n')
      assert.equal(
        "2",
        (value(saved "// mine\n#include <deep/lib.h>\n#include <deep/../deep/impl.h>\n", { root }))
      )
      system.write(root .. "/deep/named.h", '#define IMPL "impl.h"\n#include IMPL\n')
      assert.equal("2", (value('#define NAMED "deep/named.h"\n#include NAMED\n', { root })))
      system.write(root .. "/deep/impl.h", saved "\nwrong")
      local _, log = cuda.compile(
        "#include <deep/lib.h>",
        { env = needs.nvrtc() or nil, arch = "sm_80", include = { root } }
      )
      assert.matches("deep/impl.h(2)", log, 1, true)
    end
  end)
end)

describe("a header's neighbour", function()
  it("outranks the stand-in for a standard header of its name, as it does for nvcc", function()
    local root = system.folder()
    system.write(root .. "/sub/all.h", '#include "memory.h"\n#include "math.h"\n#include <limits.h>\n')
    system.write(root .. "/sub/memory.h", "#define A 40\n")
    system.write(root .. "/sub/math.h", "#define VALUE (A + CHAR_BIT)\n")
    assert.same({ "48", false }, { value('#include "sub/all.h"', { root }) })
    os.remove(root .. "/sub/memory.h")
    assert.matches('"A" is undefined', (value('#include "sub/all.h"', { root })))
  end)
end)
