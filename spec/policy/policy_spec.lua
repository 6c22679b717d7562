local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

local FLEET = "spec/formats/inventory-1.json"
local A100 =
  { version = 1, gpus = { { name = "A100", capability = "8.0" } }, driver = { version = "550.54.14" } }

local function file(body)
  return system.write(system.folder() .. "/policy.lua", "return {\nversion = 1,\n" .. body .. "\n}\n")
end

local function decide(paths, request, subject)
  return assert(
    assert(cuda.policy(paths)):evaluate(subject or A100, maps.merged({ action = "submit" }, request))
  )
end

describe("a policy", function()
  for _, case in ipairs {
    { "", "12.4", "allow" },
    { "", "12.8", "allow" },
    { "", "13.0", "deny", "driver-too-old" },
    { "", "banana", "warn", "toolkit-unknown" },
    { "", "13", "deny", "driver-too-old" },
    { "", "12", "allow" },
    { 'toolkit = ">=11.8"', "11", "warn", "toolkit-unknown" },
    { 'on_unknown = "deny"', "13.9.9.9.9.9.9.9", "deny", "toolkit-unknown", 3 },
    { 'toolkit = ">=12"', "11.8", "deny", "policy-denied", 3 },
    { '\ndriver = ">=560"', "12.4", "deny", "policy-denied", 4 },
    { 'gpu = ">=9.0"', "12.4", "deny", "policy-denied", 3 },
    { 'mode = "warn", toolkit = ">=12"', "11.8", "warn", "policy-denied", 3 },
    { 'mode = "warn"', "13.0", "warn", "driver-too-old" },
    { 'findings = {\n["minor-version-compat"] = "deny" }', "12.8", "deny", "minor-version-compat", 4 },
    { 'findings = { ["driver-too-old"] = "allow" }', "13.0", "allow", "driver-too-old", 3 },
    { 'findings = { ["jit-only"] = "deny" }', "10.2", "deny", "jit-only", 3 },
    {
      'rules = {\nfunction(facts) return facts.gpus[1].capability == "8.0" and "warn", "old" end }',
      "12.4",
      "warn",
      "policy-denied",
      4,
    },
    {
      'toolkit = "13", rules = { function() return "allow", "exempt" end }',
      "12.4",
      "allow",
      "policy-allowed",
      3,
    },
    { "rules = { function(facts)\nreturn facts.absent.field end }", "12.4", "deny", "policy-failed", 3 },
    { 'on_error = "allow", rules = { function() return "yes" end }', "12.4", "allow", "policy-failed", 3 },
    { "rules = { function() while true do end end }", "12.4", "deny", "policy-failed", 3 },
  } do
    it(("of { %s } answers CUDA %s with %s"):format(case[1], case[2], case[3]), function()
      local decision = decide(file(case[1]), { toolkit = case[2] })
      local reason = decision.reasons[1] or {}
      assert.same({ case[3], case[4], case[5] }, { decision.action, reason.code, reason.line })
    end)
  end

  for body, message in pairs {
    ['tolkit = "12"'] = ":3: unknown key 'tolkit' in the policy; did you mean toolkit?",
    ["toolkit = 12.4"] = ":3: toolkit must be a range of versions in quotes",
    ['-- nodes = "}"\npartitions = {\n a = { nodes = "v1" },\n b = { nodes = "v[1-" } }'] = ":6: partitions.b.nodes must be a list of nodes",
    ['findings = {\n["jit-onyl"] = "deny" }'] = ":4: unknown key 'jit-onyl' in findings; did you mean jit-only?",
    ['modules = { ["^CUDA/"] = "toolkit" }'] = ":3: the key '^CUDA/' in modules must be a Lua pattern with one capture",
    ['arch = "eighty"'] = ":3: arch must be a list of architectures",
    ["toolkit = = 1"] = ":3: unexpected symbol",
    ["\ntoolkit = os.getenv 'X'"] = ":4: there is no 'os' in a policy",
    ["on_error = deny"] = ":3: there is no 'deny' in a policy",
    ["steer = cuda.satisfies(1, 2)"] = ":3: cuda.satisfies: version must be",
    ["steer = (function() while true do end end)()"] = ":3: it ran past the limit of 10000000 instructions",
    ["steer = (function() local function f() return 1 + f() end return f() end)()"] = "policy.lua:3: ",
    ["version = 2"] = "its version is 2, and this cudacompat reads up to 1",
  } do
    it("names the line of the mistake in " .. body, function()
      local path = file(body)
      local _, problem, code = cuda.policy(path)
      assert.same({ path, "policy-failed" }, { problem:sub(1, #path), code })
      assert.matches(message, problem, 1, true)
    end)
  end

  for body, place in pairs {
    ['toolkit = "11.8,12.4"'] = ":3: toolkit",
    ['prefer = ">=13, <12"'] = ":3: prefer",
    ['partitions = { a = {\ncompiler = { clang = false, gcc = "11,12" } } }'] = ":4: partitions.a.compiler.gcc",
  } do
    it("fails its check, and still opens whole, with " .. body, function()
      local path = file(body .. ',\ndriver = ">=560", rules = { function() end }, locked = { "driver" }')
      local shown = system.cli { "policy", "show", path }
      assert.equal(2, shown.status)
      assert.matches(path .. place .. " must be a range that some version meets", shown.err, 1, true)
      local decision = decide(path, { toolkit = "12.4" })
      assert.same({ "deny", "policy-denied" }, { decision.action, decision.reasons[1].code })
    end)
  end

  it("has no way out of its sandbox by name, and is never bytecode", function()
    for _, name in ipairs { "io", "os", "require", "pcall", "coroutine", "load", "debug", "_G" } do
      assert.matches("there is no '" .. name, (select(2, cuda.policy(file("steer = " .. name)))))
    end
    assert.matches(
      "must be Lua source",
      (select(2, cuda.policy(system.write(system.folder() .. "/p", string.dump(function() end)))))
    )
  end)

  it("reads the same with a mark, CRLF and blank lines", function()
    local text = system.read "spec/formats/policy-1.lua"
    local saved =
      system.write(system.folder() .. "/policy.lua", "\239\187\191" .. text:gsub("\n", "\r\n") .. "\r\n\r\n")
    local request = { toolkit = "13.0", partitions = { "volta" } }
    local clean, other = decide("spec/formats/policy-1.lua", request, FLEET), decide(saved, request, FLEET)
    assert.same(
      { "deny", 8, "deny", 8 },
      { clean.action, clean.reasons[1].line, other.action, other.reasons[1].line }
    )
  end)

  it("lets a later layer outrank an earlier one, except in what that locks or rules", function()
    local loose =
      file 'toolkit = ">=10", mode = "warn", env = { B = "2" }, rules = { function() return "allow" end }'
    local decision = decide(
      { file 'toolkit = ">=12", env = { A = "1" }', file 'toolkit = ">=10", env = { B = "2" }' },
      { toolkit = "11.8" }
    )
    assert.same({ "allow", { A = "1", B = "2" } }, { decision.action, decision.env })
    assert.equal(
      "deny",
      decide({ file 'toolkit = ">=12", locked = { "toolkit" }', loose }, { toolkit = "11.8" }).action
    )
    assert.equal(
      "deny",
      decide({ file 'rules = { function() return "deny", "no" end }', loose }, { toolkit = "12.4" }).action
    )
  end)

  it("holds a lock against what would undo it by another key", function()
    local site =
      file 'arch = "80", partitions = { p = { toolkit = "<12" } }, locked = { "arch", "toolkit", "findings" }'
    local user = file 'mode = "warn", env = { CUDAARCHS = "90" }, partitions = { p = { toolkit = ">=12" } }'
    local decision = decide({ site, user }, { toolkit = "12.4", partitions = { "p" } })
    assert.same({ "deny", site, {} }, { decision.action, decision.reasons[1].file, decision.env })
    assert.equal("deny", decide({ site, user }, { toolkit = "13.0" }).action)
    assert.equal(
      "deny",
      decide({ file "rules = { function() error() end }", file 'on_error = "allow"' }, { toolkit = "12.4" }).action
    )
  end)

  it("names the line of a table that was built under another name", function()
    local path = system.write(
      system.folder() .. "/p.lua",
      'local parts = { p = {\ntoolkit = "<12" } }\nlocal own = { version = 1, partitions = parts, toolkit = "1",\ntoolkit = "<11" }\nreturn own'
    )
    local reasons = decide(path, { toolkit = "12.4", partitions = { "p" } }).reasons
    assert.same({ 4, 2 }, { reasons[1].line, reasons[2].line })
  end)

  it("judges what it understands of a request", function()
    assert.equal("deny", decide(file "", { toolkit = "13.0", framework = "torchh=2.8" }).action)
    local reason = decide(
      file 'driver = ">=550"',
      { toolkit = "12.2" },
      { version = 1, driver = { max_cuda = "12.2" } }
    ).reasons[1]
    assert.equal("driver-unknown", reason.code)
  end)

  it("reads a site's names for GPUs, and judges only those of a node that are asked for", function()
    local function outcome(gres, fleet)
      local decision = decide(file "", { toolkit = "13.0", gres = gres }, fleet or FLEET)
      return decision.features and table.concat(decision.features, "|") or decision.action
    end
    local mixed = {
      version = 1,
      groups = {
        { nodes = "m1", gpus = { { name = "V100" }, { name = "A100" } }, driver = { version = "580.65.06" } },
      },
    }
    assert.same({ "deny", "allow", "sm_80|sm_90", "allow", "deny" }, {
      outcome "gpu:v100_32g:1",
      outcome "gpu:nvidia_a100_1g.10gb:1",
      outcome "gpu:1g.10gb:1",
      outcome("gpu:a100:1", mixed),
      outcome("gpu:1", mixed),
    })
  end)

  it("does not vouch for nodes or partitions that the inventory lacks", function()
    local partitions =
      'partitions = { new = { nodes = "x1" }, part = { nodes = "h[1-5]" }, old = { nodes = "h[1-4]" } }'
    local function decision(names, strict)
      return decide(
        file(partitions .. (strict and ', on_unknown = "deny"' or "")),
        { toolkit = "12.4", partitions = names },
        FLEET
      )
    end
    assert.same(
      { "allow", "warn", "warn" },
      { decision({ "old" }).action, decision({ "part" }).action, decision({ "typo" }).action }
    )
    assert.same(
      { { "old" }, { "sm_90" } },
      { decision({ "new", "old" }, true).partitions, decision({ "part" }, true).features }
    )
  end)

  it("steers by the plainest features that tell the nodes apart", function()
    local fleet = assert(cuda.fleet(FLEET))
    assert.same({ "sm_80", "sm_90" }, decide(file "", { toolkit = "13.0" }, FLEET).features)
    fleet:merge(A100, "a17")
    assert.same(
      { "sm_80_cuda_13.0", "sm_90" },
      decide(file "", { toolkit = "13.0" }, fleet:inventory()).features
    )
    assert.equal("deny", decide(file "steer = false", { toolkit = "13.0" }, FLEET).action)
    assert.same(
      { action = "allow", reasons = {}, env = {} },
      decide(file "", { toolkit = "13.0", gres = "gres/gpu:h100=2" }, FLEET)
    )
  end)
end)

describe("the commands", function()
  local options

  before_each(function()
    options = { machine = needs.machine(), env = {}, cwd = system.folder() }
    for _, version in ipairs { "11.8.89", "12.4.131", "13.0.88" } do
      fixtures.toolkit(options.machine .. "/usr/local/cuda-" .. version:match "^%d+%.%d+", version)
    end
    system.write(
      options.machine .. "/etc/cudacompat/policy.lua",
      'return { version = 1,\ntoolkit = "<13",\narch = "80",\nenv = { A = "b" }, locked = { "toolkit" } }'
    )
    system.write(options.cwd .. "/policy.lua", 'return { version = 1, toolkit = "13",\nprefer = "11" }')
  end)

  local function run(...)
    return system.cli({ ... }, options)
  end

  it("obey the site's policy, and say which line decided", function()
    assert.matches("cuda%-12.4", run("find", "nvrtc").out)
    assert.matches(
      "outside the policy's <13 (/etc/cudacompat/policy.lua:2)",
      run("find", "nvrtc").err,
      1,
      true
    )
    assert.matches("cuda%-13.0", run("find", "nvrtc", "--no-policy").out)
    assert.matches("policy.lua:2", run("flags", "--toolkit", "13.0").err)
    local flags = run("flags", "--toolkit", "12.4", "--format", "cmake")
    assert.same({ "80\n", "policy.lua:3" }, { flags.out, flags.err:match "policy.lua:%d" })
    assert.matches(
      "^export A=b\nexport CUDAARCHS=80\nexport CUDACXX=/usr/local/cuda%-12.4",
      run("env", "--for", "cmake").out
    )
    local finding = system.json({ "doctor" }, options).findings[1]
    assert.same({ "policy-denied", "/usr/local/cuda-12.4" }, { finding.code, finding.fixes[1].env.CUDA_HOME })
    assert.matches("policy.lua:2", finding.summary)
    system.write(options.cwd .. "/k.cu", "")
    assert.matches(
      "outside the policy's <13",
      run("compile", "k.cu", "-o", "k.ptx", "--env", needs.toolkit "wheel-13.0").err
    )
  end)

  it("say so where there is no policy to evaluate", function()
    local words = {
      "policy",
      "evaluate",
      "--toolkit",
      "12.4",
      "--snapshot",
      system.checkout .. "/spec/formats/snapshot-1.json",
    }
    assert.not_matches("no policy", system.cli(words, options).out)
    assert.matches("There is no policy", system.cli(words, { machine = needs.machine() }).out)
  end)

  it("use a project's policy only when it is named", function()
    assert.matches("cuda%-11.8", run("find", "nvrtc", "--policy", "policy.lua").out)
    assert.matches("cuda%-11.8", run("env", "--policy", "policy.lua").out)
    options.env.CUDACOMPAT_POLICY = "policy.lua"
    assert.matches("toolkit +policy.lua:1 +ignored", run("policy", "show").out)
  end)

  it("do not go on in silence past a policy that is at fault", function()
    system.write(options.cwd .. "/policy.lua", "return { verison = 1 }")
    assert.equal(2, run("find", "nvrtc", "--policy", "policy.lua").status)
    assert.is_table(
      reports.finding(system.json({ "doctor", "--policy", "policy.lua" }, options), "policy-failed")
    )
  end)
end)

describe("the example policies", function()
  local folder = system.checkout .. "/examples/policies/"

  it("decide as their comments say", function()
    local function action(name, request)
      return assert(
        assert(cuda.policy(folder .. name .. ".lua")):evaluate(name == "workstation" and A100 or nil, request)
      ).action
    end
    assert.same({ "deny", "warn", "deny", "allow" }, {
      action("workstation", { action = "build", toolkit = "11.4" }),
      action("rollout", { action = "load", toolkit = "11.8" }),
      action("accounts", { action = "submit", toolkit = "11.8", gres = "h100" }),
      action("accounts", { action = "submit", toolkit = "11.0", account = "porting" }),
    })
  end)

  it("pass and fail their cases under policy test", function()
    assert.equal(
      0,
      system.cli({ "policy", "test", folder .. "cluster.lua", folder .. "cluster.cases.lua" }).status
    )
    local result = system.cli { "policy", "test", folder .. "rollout.lua", folder .. "cluster.cases.lua" }
    assert.same({ 1, "expected deny, and got warn" }, { result.status, result.out:match "expected[^\n]*" })
  end)
end)
