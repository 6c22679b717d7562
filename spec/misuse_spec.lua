local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

-- Each call is given with arguments that work. `misuse` then spoils one argument or option at a time.
local prelude = ("local linker, examples, scratch = %q, %q, %q\n"):format(
  os.getenv "CUDACOMPAT_TOOLKITS" .. "/conda-13.2",
  system.checkout .. "/examples/policies/",
  system.folder()
) .. [==[
  local arguments, unpack = require "cudacompat.base.arguments", table.unpack or unpack
  local closed_file, closed_buffer, cycle = io.tmpfile(), cuda.buffer("float", 1), {}
  closed_file:close() closed_buffer:close()
  cycle[1], cycle.version, cycle.host, cycle.groups = cycle, 1, cycle, cycle
  local wrong = {
    nil, true, false, 0, -1, 1.5, 0 / 0, math.huge, 2 ^ 62, "", "x", "\0", "%s[", "\255", ("9"):rep(5000),
    {}, { {} }, { 1 }, { "" }, { "%(" }, { a = true }, { [true] = "a" }, cycle,
    function() end, coroutine.create(function() end), closed_file, closed_buffer,
  }
  local WRONG, faults, keys = 27, {}, {}

  local check_options = arguments.options
  function arguments.options(name, options, allowed)
    keys[options or false] = keys[options or false] or allowed
    return check_options(name, options, allowed)
  end

  local function try(label, f, ...)
    local survived, result, message, code = pcall(f, ...)
    local is_clear = survived and (result ~= nil or message == nil or type(message) == "string" and type(code) == "string")
      or not survived and type(result) == "string" and not result:find "cudacompat/[%w_/]+%.lua:%d+:"
    faults[#faults + 1] = not is_clear and ("%s: %s"):format(label, tostring(survived and message or result):sub(1, 300)) or nil
    return not survived and result
  end

  local function misuse(name, f, ...)
    local good, count = { ... }, select("#", ...)
    assert(f(...) ~= nil or name == "remove" or name == "modules", name)
    for at = 1, count + 1 do
      for index = 1, WRONG do
        local given = { ... }
        given[at] = wrong[index]
        try(("%s, argument %d, value %d"):format(name, at, index), f, unpack(given, 1, count + 1))
      end
      for key, kind in pairs(type(good[at]) == "table" and keys[good[at]] or {}) do
        for index = 1, WRONG do
          local given = { ... }
          given[at] = require("cudacompat.base.maps").merged(good[at])
          given[at][key] = wrong[index]
          local raised = try(("%s, option %s, value %d"):format(name, key, index), f, unpack(given, 1, count))
          if type(wrong[index]) == "thread" and kind ~= "any" and not (raised or ""):find(key, 1, true) then
            faults[#faults + 1] = ("%s does not name the option %s: %s"):format(name, key, tostring(raised))
          end
        end
      end
    end
  end

  -- `calls` has each method's arguments. None may be left out.
  local function misuse_all(object, methods, calls)
    for name, method in pairs(methods) do
      if type(method) == "function" and not name:find "close" and name ~= "__tostring" then
        misuse(name, method, object, unpack(calls[name] or error("no call of " .. name)))
      end
    end
  end
]==]

local function faults_of(code)
  return test_driver.run(prelude .. code .. "\nreturn table.concat(faults, '\\n')")
end

describe("a wrong, missing or surplus argument gets a clear error", function()
  it("from each function", function()
    needs.toolkit "conda-13.2"
    assert.equal(
      "",
      faults_of [[
      local gpus = { "H100" }
      local calls = {
        satisfies = { "12.4", ">=12" }, driver = {}, devices = { {} }, toolkits = { {} }, find = { "nvrtc", {} },
        snapshot = { { untrusted = true } }, doctor = { { untrusted = true } }, check = { { gpus = gpus } }, explain = { "error", {} },
        inspect = { cuda.find("nvrtc-builtins").path, { gpus = gpus } }, env = { { tool = "cupy" } }, flags = { { toolkit = "12.4", gpus = gpus } },
        policy = { examples .. "cluster.lua" }, fleet = { examples .. "fleet.json" }, compile = { SCALE, {} }, cache = { {} },
        kernel = { SCALE, "scale", {} }, module = { SCALE, {} }, buffer = { "float", 3, {} }, stream = { {} }, event = { {} },
        link = { { cuda.compile(SCALE, { relocatable = true }) }, { env = linker } },
        run = { { "true" }, { tool = "uv" } }, synchronize = { {} }, selftest = { { timeout = 0.001 } },
      }
      for name, f in pairs(cuda) do
        if type(f) == "function" then misuse(name, f, unpack(calls[name] or error("no call of " .. name))) end
      end
      misuse("lmod", require("cudacompat.hosts.lmod").new, {})
      misuse("slurm_cli", require("cudacompat.hosts.slurm_cli").new, {})
      misuse("slurm", require("cudacompat.hosts.slurm").new, {})
    ]]
    )
  end)

  it("from each method of a handle, open or closed", function()
    assert.equal(
      "",
      faults_of [[
      local module = assert(cuda.module(SCALE .. "__device__ float g[4];", { kernels = { "scale" } }))
      local x, stream, event, kernel = cuda.buffer("float", 4), cuda.stream(), cuda.event(), module:kernel "scale"
      event:record()
      local calls = {
        device = {}, type = {}, pointer = {}, view = { 1, 2 }, fill = { 1, 1, 2 }, write = { { 1 }, 1 }, tostring = { 1, 2 }, totable = { 1, 2 },
        synchronize = {}, done = {}, wait = { event }, record = { cuda.stream() }, elapsed = { event }, signature = {},
        config = { { count = 1 } }, launch = { { count = 1 }, x, 1, 1 }, kernel = { "scale" }, global = { "g", "float" },
        as = { "int" }, attributes = {}, occupancy = { { block = 32 } }, capture = { function() end },
        bind = { { count = 1 }, x, 1, 1 }, kernels = {},
      }
      for key in ("count grid block shared stream cluster cooperative"):gmatch "%a+" do
        for index = 1, WRONG do try(key, kernel.config, kernel, { count = 1, [key] = wrong[index] }) end
      end
      local graph = assert(stream:capture(function() end))
      misuse("graph", graph.launch, graph, stream)
      for _, handle in ipairs { kernel, module, x, stream, event } do
        local methods = getmetatable(handle).__index
        calls.type = handle == module and { "float" } or {}
        misuse_all(handle, methods, calls)
        for index = 1, WRONG do try("close", methods.close, wrong[index]) end
        handle:close() handle:close()
        for name, method in pairs(methods) do
          local raised = calls[name] and raised(method, handle, unpack(calls[name]))
          faults[#faults + 1] = raised and not raised:find "closed" and name .. ": " .. raised or nil
        end
      end
    ]]
    )
  end)

  it("from each method of a plan, a policy and a fleet", function()
    assert.equal(
      "",
      faults_of [[
      local plan, policy, fleet = cuda.flags { toolkit = "12.4" }, cuda.policy(examples .. "cluster.lua"), cuda.fleet(examples .. "fleet.json")
      misuse_all(plan, getmetatable(plan).__index, { args = {}, format = { "cmake" } })
      misuse_all(policy, getmetatable(policy).__index, {
        evaluate = { examples .. "fleet.json", { action = "submit", toolkit = "12.4" } }, test = { examples .. "cluster.cases.lua" }, settings = {},
        modules = { {} },
      })
      misuse_all(fleet, getmetatable(fleet).__index, {
        merge = { { version = 1 }, "n1" }, remove = { "v01" }, inventory = {}, save = { scratch .. "/fleet.json" },
        table = { {} }, flags = { { toolkit = "12.4" } }, features = { {} }, odd = { {} }, verify = { {} }, change = { { driver = "590.44" } },
      })
    ]]
    )
  end)
end)

describe("running out of memory", function()
  for name, call in pairs {
    find = 'cuda.find("nvrtc", { why = true })',
    toolkits = "cuda.toolkits()",
    devices = 'cuda.devices { attributes = { "warp_size" } }',
    doctor = "cuda.doctor { untrusted = true }",
    flags = 'cuda.flags { toolkit = "12.4", gpus = { "H100" } }',
    env = 'cuda.env { tool = "cupy" }',
    check = 'cuda.check { gpus = { "T4" }, driver = "470", toolkit = "12.4" }',
    explain = 'cuda.explain "CUDA error: invalid device function"',
    inspect = 'cuda.inspect(cuda.find("nvrtc-builtins").path)',
    compile = "cuda.compile(SCALE)",
    policy = 'cuda.policy(examples .. "accounts.lua"):evaluate(nil, { action = "load", toolkit = "12.4" })',
    fleet = 'cuda.fleet(examples .. "fleet.json"):table()',
  } do
    it(("in %s raises that, and leaves no file open"):format(name), function()
      local code = ([[
        local examples = %q
        local function descriptors()
          collectgarbage()
          return #require("cudacompat.base.core").list("/proc/self/fd", "*")
        end
        local function call() assert(%s) end
        call()
        local before = descriptors()
        return function() call() assert(descriptors() == before) end
      ]]):format(system.checkout .. "/examples/policies/", call)
      assert.is_true(test_driver.run(code, { host = needs.host("starved", 0) }) > 10)
    end)
  end
end)
