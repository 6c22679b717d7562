-- Holds the source, the policies and the manual to the registry of codes, both ways.
local causes = require "cudacompat.explain.causes"
local cuda = require "cudacompat"
local finding_rows = require "cudacompat.data.finding_rows"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local source = require "spec.support.source"
local system = require "spec.support.system"

-- Words in the source that look like a code, and are something else.
local other_symbols = lists.words [[
  all-major apt-get compute-sanitizer conda-forge conda-meta cuda-gdb cuda-version cudacompat-inventory
  cudacompat-probe cudacompat-snapshot hpc-sdk include-system-site-packages not-elf not-executable not-started
  nvrtc-builtins os-release pci-stub r-torch timed-out try-add try-load vfio-pci cpu-only cuda-bindings cuda-toolkit
  cupy-core ld-linux outside-pip pytorch-triton site-packages tensorflow-base tf-nightly cudacompat-modules het-group
  nova-core ntasks-per-gpu spider-json extra-index-url libstdcxx-ng cuda-driver dist-packages
  container-image gpus-per-node gpus-per-socket gpus-per-task invalid-context podman-hpc
]]

local function set_of(words)
  local set = {}
  for _, word in ipairs(words) do
    set[word] = true
  end
  return set
end

describe("the registry of codes #once", function()
  local findings = lists.map(finding_rows, function(row)
    return row[1]
  end)
  local registered = set_of(lists.join(findings, finding_rows.failures))

  -- A string that is nothing but codes, as explain's lists of causes are, by the file that has it.
  local used = {}
  for _, file in ipairs(lists.join(source.lua(), source.c())) do
    for _, literal in
      ipairs(file.name ~= "cudacompat.data.finding_rows" and source.strings(file.code or file.text) or {})
    do
      local words = lists.words(literal)
      local has_other = lists.any(words, function(word)
        return not registered[word]
          and not word:find "^%l+%-[%l-]*%l$"
          and not word:find "^%l+%-[%l-]+/[%l+]+$"
      end)
      for _, word in ipairs(not has_other and words or {}) do
        used[word] = file.path
      end
    end
  end

  it("has every code that the source gives", function()
    local others, strange = set_of(other_symbols), {}
    for _, word in ipairs(maps.sorted_keys(used)) do
      local is_package = word:find "^nvidia%-"
        or used[word]:find "/data/package_%l+%.lua$"
        or used[word]:find "/projects/" -- the keys of other tools' files
        or word:find "%-[cg]pu$" and used[word]:find "/frameworks/"
      local is_known = registered[word] or causes[word] or others[word] or is_package
      strange[#strange + 1] = not is_known and ("%s in %s"):format(word, used[word]) or nil
    end
    assert.equal("", table.concat(strange, "\n"))
    for key in pairs(causes) do
      assert(registered[key:match "^[^/]*"], key)
    end
  end)

  it("has no code that the source never gives", function()
    for code in pairs(registered) do
      assert(used[code], code)
    end
  end)

  it("has a cause for each code that a message stands for", function()
    for _, file in ipairs(source.lua()) do
      for _, literal in ipairs(file.name:find "%.explain%.messages%." and source.strings(file.code) or {}) do
        for _, word in ipairs(lists.words(literal)) do
          assert(causes[word] or not registered[word] or word == "unknown", word)
        end
      end
    end
  end)

  it("is the manual's list of findings", function()
    local documented = {}
    for cell in system.read("docs/findings.md"):match("\n## Codes\n.*"):gmatch "\n| (`[^|]*) |" do
      for code in cell:gmatch "`([^`]*)`" do
        documented[code] = true
      end
    end
    for _, code in ipairs(finding_rows.failures) do
      documented[code] = nil
    end
    assert.same(set_of(findings), documented)
  end)

  it("is what a policy may name, apart from a policy's own findings", function()
    for _, row in ipairs(finding_rows) do
      local text = ('return { version = 1, findings = { ["%s"] = "deny" } }'):format(row[1])
      local policy = cuda.policy(system.write(system.folder() .. "/policy.lua", text))
      assert.equal(not row.of_policy, policy ~= nil, row[1])
    end
  end)
end)
