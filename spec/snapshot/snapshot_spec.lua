local cuda = require "cudacompat"
local dkjson = require "dkjson"
local fixtures = require "spec.support.fixtures"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

describe("a snapshot", function()
  local first_format = system.read "spec/formats/snapshot-1.json"

  local function judged(text)
    return system.cli({ "doctor", "--snapshot", "-" }, { input = text })
  end

  local function troubled_machine()
    local env =
      needs.driver { version = "550.54.14", cuda = "12040", gpus = "Tesla T4:7.5:15360;Tesla P4:6.1:7680" }
    env.CUDA_HOME, env.CUDA_VISIBLE_DEVICES =
      fixtures.toolkit(system.folder "home/maría/cuda", "13.0.88"), "GPU-a1b2c3"
    env.PATH, env.USER = fixtures.toolkit(system.folder "scratch/jdoe/cuda", "12.2.140") .. "/bin", "jdoe"
    return { env = env }
  end

  it("gives the same report anywhere else", function()
    local options = troubled_machine()
    local path = system.write(system.folder() .. "/saved.json", system.cli({ "snapshot" }, options).out)
    for _, form in ipairs { "--json", "--verbose" } do
      local there, here =
        system.cli({ "doctor", form }, options), system.cli { "doctor", form, "--snapshot", path }
      assert.same(there, here)
      assert.equal(1, here.status)
    end
  end)

  it("is redacted of users, the host and UUIDs, and is judged the same", function()
    local options = troubled_machine()
    local text = system.cli({ "snapshot", "--redact" }, options).out
    for _, private in ipairs { "maría", "jdoe", "a1b2c3", "a0b1c2d3" } do
      assert.not_matches(private, text, 1, true)
    end
    local snapshot = dkjson.decode(text)
    assert.same(
      { nil, snapshot.gpus[1].uuid },
      { snapshot.host.name, snapshot.variables.CUDA_VISIBLE_DEVICES }
    )
    assert.same(
      reports.alarms(system.json({ "doctor" }, options)),
      reports.alarms(cuda.doctor { snapshot = snapshot })
    )
  end)

  it("is redacted of every spelling of a name, and of flags that no rule reads", function()
    local env = {
      USER = "ann@corp.example",
      SUDO_USER = "bertil",
      LOGNAME = "jürgen",
      CUDA_HOME = "/data/JÜRGEN/cuda",
      PATH = "/opt/BERTIL/bin:/srv/Ann/bin:/usr/bin",
      XLA_FLAGS = "--xla_dump_to=tuesday --xla_gpu_cuda_data_dir=/srv/ann/cuda",
      NVCC_APPEND_FLAGS = "-DTOKEN=hunter2 -ccbin /usr/bin/gcc",
    }
    local text = system.cli({ "snapshot", "--redact" }, { env = env }).out
    for _, private in ipairs { "/[Aa]nn", "corp", "bertil", "BERTIL", "RGEN", "tuesday", "hunter2" } do
      assert.not_matches(private, text)
    end
    assert.equal("-ccbin /usr/bin/gcc", dkjson.decode(text).variables.NVCC_APPEND_FLAGS)
  end)

  it("is valid UTF-8 where a folder's name is Latin-1", function()
    local home = fixtures.toolkit(system.folder "caf\233", "12.4.131")
    local text = system.cli({ "snapshot" }, { env = { CUDA_HOME = home } }).out
    system.output({ "iconv", "-f", "UTF-8", "-t", "UTF-8" }, { input = text })
    assert.matches("CUDA 12.4.131", judged(text).out, 1, true)
  end)

  it("writes an empty map as {} and an empty list as []", function()
    local text = system.cli({ "snapshot" }, { machine = needs.machine(), env = { PATH = false } }).out
    assert.matches('"variables":{%s*[}"]', text)
    assert.matches('"toolkits":%[%]', text)
  end)

  it("of format 1 opens, however it was saved", function()
    local clean = judged(first_format)
    assert.matches("driver-too-old", clean.out, 1, true)
    assert.same(clean, judged("\239\187\191" .. first_format:gsub("\n", "\r\n") .. "\r\n\r\n"))
    assert.same(clean, judged((first_format:gsub("^{", '{ "added_later": [1], "unmasked_gpus": null,'))))
  end)

  for text, message in pairs {
    [""] = "not JSON",
    ['{ "version": 1, "gpus": ['] = "not JSON",
    ['{ "version": 1 } { "version": 1 }'] = "more text after",
    ["\255\254{\0}\0"] = "not a snapshot",
    [("["):rep(300000)] = "nested more than 64 deep",
    [(" "):rep(9 * 2 ^ 20)] = "over the limit of 8 MB",
    ["[1]"] = "not a snapshot",
    ['{ "version": 2 }'] = "upgrade cudacompat",
    ['{ "version": 1, "gpus": { "capability": "8.6" } }'] = "snapshot.gpus must be a list",
    ['{ "version": 1, "gpus": [{ "capability": 8.6 }] }'] = 'snapshot.gpus[0].capability must be a capability in quotes, such as "8.6"',
    ['{ "version": 1, "driver": { "version": "latest" } }'] = "snapshot.driver.version must be a version",
  } do
    it(("is refused with '%s' (%d bytes)"):format(message, #text), function()
      local result = judged(text)
      assert.same({ 2, "" }, { result.status, result.out })
      assert.matches(message, result.err, 1, true)
    end)
  end

  it("with any field removed or replaced gives a report or a refusal", function()
    local function each_field(value, visit)
      for _, key in ipairs(value[1] and { 1 } or maps.sorted_keys(value)) do
        visit(value, key)
        if type(value[key]) == "table" then
          each_field(value[key], visit)
        end
      end
    end
    local snapshot = dkjson.decode(first_format)
    each_field(snapshot, function(holder, key)
      local kept = holder[key]
      for _, other in ipairs { { nil }, { false }, { {} }, { "" }, { "9" }, { 34 } } do
        holder[key] = other[1]
        local report, message = cuda.doctor { snapshot = snapshot }
        assert.is_string(report and report.verdict or message)
      end
      holder[key] = kept
    end)
  end)
end)
