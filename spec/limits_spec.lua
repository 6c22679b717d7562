-- The limits of docs/limits.md, and the worst inputs within them, under a cap on memory and time.
local system = require "spec.support.system"

local MB = 2 ^ 20

local function numbered(count, pattern, separator)
  local items = {}
  for index = 1, count do
    items[index] = pattern:gsub("#", index)
  end
  return table.concat(items, separator or ",")
end

local function capped(words, input)
  local folder = system.folder()
  system.write(folder .. "/input", input)
  local cap = 'ulimit -v 1000000 && ulimit -t 60 && exec "$0"/bin/cudacompat ' .. words
  return system.run({ "sh", "-c", cap, system.prefix }, { product = true, cwd = folder })
end

local function snapshot(fields)
  return '{ "version": 1, "driver": { "version": "470.82" }, ' .. fields .. " }"
end

local function inventory(count, nodes)
  local group = '{ "nodes": "%s", "gpus": [{ "capability": "8.0" }], "driver": { "version": "550.#" } }'
  return ('{ "version": 1, "groups": [%s] }'):format(numbered(count, group:format(nodes)))
end

local doctor, policy = "doctor --snapshot input", "policy show input"

describe("under a cap on memory and time #once", function()
  for name, case in pairs {
    ["an endless snapshot"] = { "doctor --snapshot /dev/zero", "", "over the limit of 8 MB" },
    ["an endless inventory"] = { "fleet odd /dev/zero", "", "over the limit of 8 MB" },
    ["an endless policy"] = { "policy show /dev/zero", "", "over the limit of 1 MB" },
    ["an endless source"] = { "compile /dev/zero -o k.ptx", "", "over the limit of 64 MB" },
    ["an endless log"] = { "explain /dev/zero", "", "over the limit of 1 GB" },
    ["an endless binary"] = { "inspect /dev/zero", "", "/dev/zero" },
    ["JSON of brackets alone"] = { doctor, ("["):rep(7 * MB), "nested more than 64 deep" },
    ["JSON that is too deep"] = {
      doctor,
      snapshot('"x":' .. ("["):rep(70) .. ("]"):rep(70)),
      "nested more than 64 deep",
    },
    ["too many GPUs"] = {
      doctor,
      snapshot('"gpus": [' .. numbered(1e5, '{ "name": "#" }') .. "]"),
      "over the limit of 128",
    },
    ["too many toolkits in use"] = {
      doctor,
      snapshot('"toolkits": [' .. numbered(65, '{ "in_use": true }') .. "]"),
      "over the limit of 64",
    },
    ["too many nodes"] = { "fleet odd input", inventory(1, "n[1-999999999]"), "no list of nodes" },
    ["too many nodes in all"] = {
      "fleet odd input",
      inventory(50, "g#n[1-150000]"),
      "over the limit of 200000",
    },
    ["a long list of targets"] = { 'flags --toolkit 12.4 --arch "$(cat input)"', ("80;"):rep(6000), "16" },
    ["a job of too many parts"] = {
      "policy evaluate --script input",
      ("#SBATCH hetjob\n"):rep(200),
      "limit of 128",
    },
    ["a policy that is too deep"] = { policy, "return " .. ("{"):rep(5e5), "input:" },
    ["a policy that loops"] = { policy, "while true do end", "limit of 10000000 instructions" },
    ["a policy that recurses"] = { policy, "local function f() return 1 + f() end f()", "input:1:" },
    ["a policy that doubles a string"] = {
      policy,
      "local s = 'x' while true do s = s .. s end",
      "limit of 32 MB",
    },
    ["a policy that copies and copies"] = {
      policy,
      "local s = ('x'):rep(4e6) while true do s = s:upper() end",
      "limit of 5 seconds",
    },
  } do
    it(name .. " is refused", function()
      local result = capped(case[1], case[2])
      assert.is_true(result.status == 1 or result.status == 2, result.status .. " " .. result.err:sub(1, 300))
      assert.matches(case[3], result.err:sub(1, 600), 1, true)
    end)
  end

  for name, case in pairs {
    ["the most GPUs"] = {
      doctor,
      snapshot(
        '"gpus": ['
          .. numbered(128, '{ "name": "GPU #", "capability": "9.0" }')
          .. '], "toolkits": [{ "version": "11.2" }]'
      ),
    },
    ["the most toolkits"] = {
      doctor,
      snapshot(
        '"gpus": [{ "name": "H100" }], "toolkits": ['
          .. numbered(1000, '{ "version": "12.4.#", "root": "/#" }')
          .. "]"
      ),
    },
    ["the most binaries"] = {
      doctor,
      snapshot(
        '"gpus": [{ "name": "H100" }], "binaries": ['
          .. numbered(1e4, '{ "path": "/#", "package": "p#", "code": [{ "cubin": ["70"] }] }')
          .. "]"
      ),
    },
    ["JSON of empty objects"] = { doctor, snapshot('"x": [' .. ("{},"):rep(2.5 * MB) .. "{}]") },
    ["a name of megabytes"] = { doctor, snapshot('"gpus": [{ "name": "' .. ("RTX 3 "):rep(MB) .. '" }]') },
    ["the most bounds on one package"] = { "check --gpu A100 -r input", numbered(5e4, "torch>=1.0.#", "\n") },
    ["the most groups"] = { "fleet odd input", inventory(1e4, "n#") },
    ["the most nodes"] = { "fleet features input", inventory(1, "n[1-199999]") },
    ["the largest policy"] = {
      policy,
      "return { version = 1, env = { " .. numbered(6e4, 'V# = ""') .. " } }",
    },
    ["a log of one line"] = { "explain input", ("CUDA error: "):rep(4 * MB) },
    ["a log of different errors"] = {
      "explain input",
      numbered(2e5, "nvcc fatal : Unsupported gpu architecture 'compute_#'", "\n"),
    },
    ["a log of blanks and digits"] = {
      "explain input",
      ("CUDA Version: " .. (" "):rep(3000) .. ("1"):rep(3000) .. " libcuda.so\n"):rep(5000),
    },
  } do
    it(name .. " get an answer #full", function()
      local result = capped(case[1], case[2])
      assert.is_true(
        result.status ~= 2 and result.status <= 3 and result.out ~= "",
        result.status .. " " .. result.err:sub(1, 300)
      )
    end)
  end

  it("the worst job gets Slurm's hook to answer", function()
    local script = ([[
      slurm = { SUCCESS = 0, ERROR = -1, log_user = print, log_info = print }
      local submit = require("cudacompat.hosts.slurm").new({ policy = %q }).submit
      for _, unit in ipairs { " ", "a", "(", "&(", "1", "#", "ml ", "cuda=", "a,", "gpu:", "sm_", "[1-9]", "n[1-99999]x1," } do
        local text = unit:rep(math.floor(1e6 / #unit))
        for _, field in ipairs { "script", "comment", "features", "partition", "req_nodes", "tres_per_job" } do
          assert(submit({ tres_per_node = "gpu:1", [field] = text }, {}))
        end
        assert(submit({ tres_per_node = "gpu:1", script = "module load" .. text, environment = { LOADEDMODULES = text } }, {}))
      end
    ]]):format(system.checkout .. "/examples/policies/cluster.lua")
    local result = system.run(
      { "sh", "-c", 'ulimit -v 1000000 && ulimit -t 20 && exec "$0" -', system.interpreter },
      { product = true, input = script }
    )
    assert.equal(0, result.status, result.err)
  end)
end)
