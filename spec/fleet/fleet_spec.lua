local cuda = require "cudacompat"
local hostlist = require "cudacompat.base.hostlist"
local json = require "cudacompat.base.json"
local maps = require "cudacompat.base.maps"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

local FLEET = system.checkout .. "/spec/formats/inventory-1.json"

local function node(name, capability, driver, count)
  local gpus = {}
  for index = 1, count or 2 do
    gpus[index] =
      { name = "GPU " .. capability, capability = capability, memory = 2 ^ 34 - index, uuid = name .. index }
  end
  return {
    version = 1,
    host = { name = name },
    gpus = gpus,
    driver = { version = driver },
    toolkits = { { version = "12.4.131" } },
  }
end

describe("a list of nodes", function()
  it("is read as Slurm writes it", function()
    assert.same(
      { "v08", "v09", "v10", "v7", "login", "r1n1-ib0", "r2n1-ib0", "n19" },
      hostlist.expand "v[08-10,7],login,r[1-2]n1-ib0,n1[9]"
    )
    for _, bad in ipairs {
      "v[1-",
      "v[2-1]",
      "v[]",
      "v[a]",
      "v;x",
      "v[1-999999999]",
      "a[1-999]b[1-999]c[1-999]d1",
    } do
      assert.is_nil(hostlist.parse(bad), bad)
    end
  end)

  it("keeps any names through compression, and overlaps where they do", function()
    local random = require "spec.support.random"(7)
    local function names()
      local set = {}
      for _ = 1, 1 + random.below(30) do
        set[random.pick({ "n%d", "n%02d", "n%03d", "r1n%d", "gpu%d-x", "login" }):format(random.below(120))] =
          true
      end
      return maps.sorted_keys(set), set
    end
    for _ = 1, 200 do
      local list, set = names()
      local others, shared = names(), false
      local expanded = hostlist.expand(hostlist.compress(list))
      table.sort(expanded)
      assert.same(list, expanded)
      for _, name in ipairs(others) do
        shared = shared or set[name] or false
      end
      assert.equal(
        shared,
        hostlist.overlaps(hostlist.parse(hostlist.compress(list)), hostlist.compress(others))
      )
    end
  end)
end)

describe("fleet merge", function()
  it("groups identical nodes, names the bad and the missing, and keeps the rest", function()
    local folder, path = system.folder(), system.folder() .. "/fleet.json"
    for _, snapshot in ipairs {
      node("g1.example.org", "8.0", "550.54"),
      node("g2", "8.0", "550.54"),
      node("g3", "8.0", "535.54"),
    } do
      system.write(
        ("%s/%s.json"):format(folder, snapshot.host.name),
        "\239\187\191" .. json.encode(snapshot):gsub("\n", "\r\n")
      )
    end
    system.write(folder .. "/g4.json", '{ "version": 1, "gp')
    local result = system.cli { "fleet", "merge", folder, "-o", path, "--expect", "g[1-6]" }
    assert.equal(1, result.status)
    assert.matches("g4.json.*no snapshot of g%[4%-6%]", result.err)

    local real = system.write(
      system.folder() .. "/g9.json",
      system.cli({ "snapshot", "--redact" }, { env = needs.driver {} }).out
    )
    assert.equal(0, system.cli({ "fleet", "merge", real, "-o", path, "--remove", "g3" }).status)
    local groups = cuda.fleet(path):inventory().groups
    assert.same(
      { 2, "g[1-2]", "g9", "8.6" },
      { #groups, groups[1].nodes, groups[2].nodes, groups[2].gpus[1].capability }
    )
  end)

  local function saved(name, ...)
    return system.write(("%s/%s.json"):format(system.folder(), name), json.encode(node(name, ...)))
  end

  it("keeps the keys that a site added, also on a node that is merged again", function()
    local path = system.folder() .. "/fleet.json"
    system.cli { "fleet", "merge", saved("g1", "8.0", "550.54"), saved("g2", "8.0", "550.54"), "-o", path }
    local inventory = json.decode(system.read(path))
    inventory.site, inventory.groups[1].rack, inventory.groups[1].gpus[1].vendor =
      { owner = "hpc" }, "B4", "OEM"
    system.write(path, json.encode(inventory))
    assert.equal(0, system.cli({ "fleet", "merge", saved("g2", "8.0", "570.26"), "-o", path }).status)
    inventory = json.decode(system.read(path))
    assert.same({ { owner = "hpc" }, 2 }, { inventory.site, #inventory.groups })
    for _, group in ipairs(inventory.groups) do
      assert.same({ "B4", "OEM" }, { group.rack, group.gpus[1].vendor })
    end
  end)

  it("loses no node when eight run at once, and keeps the file's mode and the link to it", function()
    local real = system.write(system.folder() .. "/real.json", system.read(FLEET))
    local words = {
      "sh",
      "-c",
      'chmod 640 "$1"; out=$1; shift; for each; do "$0" fleet merge "$each" -o "$out" & done; wait',
    }
    words[4], words[5] =
      system.prefix .. "/bin/cudacompat", system.link(real, system.folder() .. "/fleet.json")
    for index = 1, 8 do
      words[#words + 1] = saved("g" .. index, "8.0", "550.54")
    end
    assert.matches("^merged 1 node into", system.output(words, { product = true }))
    assert.matches('"g[1-8]"', system.read(real), 1, true)
    assert.equal("640", system.output { "stat", "-c", "%a", real })
  end)

  it("says so where two snapshots are of one host", function()
    local first = system.write(system.folder() .. "/first.json", system.read(saved("g1", "8.0", "550.54")))
    local words =
      { "fleet", "merge", first, saved("g1", "7.5", "550.54"), "-o", system.folder() .. "/f.json" }
    assert.matches("are both of the node g1; the second is kept", system.cli(words).err, 1, true)
  end)

  it("refuses a host whose name differs from a node's only in its domain", function()
    local path = system.folder() .. "/fleet.json"
    system.cli { "fleet", "merge", saved("g1.east.org", "8.0", "550.54"), "-o", path }
    local other = saved("g1.west.org", "9.0", "550.54")
    assert.matches("the node g1 is g1.east.org", system.cli({ "fleet", "merge", other, "-o", path }).err)
    assert.equal(0, system.cli({ "fleet", "merge", other, "-o", path, "--remove", "g1" }).status)
  end)

  it("writes nothing that would not open again", function()
    local many, fleet =
      node("odd", "8.0", "550.54", 17),
      cuda.fleet { version = 1, groups = { { nodes = "n[1-200000]", gpus = {} } } }
    for index, gpu in ipairs(many.gpus) do
      gpu.name = "Model " .. index
    end
    assert.matches("over the limit of 16", (select(2, fleet:merge(many))))
    fleet:merge(node("g1", "8.0", "550.54"))
    local path = system.write(system.folder() .. "/fleet.json", "as it was")
    assert.matches("over the limit of 200000 nodes", (select(2, fleet:save(path))))
    assert.equal("as it was", system.read(path))
  end)

  it("records when a group was seen, and verify holds a node to it", function()
    local path, env = system.folder() .. "/fleet.json", needs.driver {}
    local snapshot =
      system.write(system.folder() .. "/g1.json", system.cli({ "snapshot", "--redact" }, { env = env }).out)
    system.output { "touch", "-d", "2026-01-02T03:04:05Z", snapshot }
    system.cli { "fleet", "merge", snapshot, "-o", path }
    assert.equal("2026-01-02T03:04:05Z", cuda.fleet(path):inventory().groups[1].seen)
    local function verify(variables, ...)
      return system.cli(
        { "fleet", "verify", path, ... },
        { env = maps.merged(variables, { SLURMD_NODENAME = "g1" }) }
      )
    end
    assert.same({ 0, 1 }, { verify(env).status, verify(env, "--node", "g2").status })
    local result = verify(needs.driver { version = "550.54.14", cuda = "12040" }, "--prometheus")
    assert.equal(1, result.status)
    assert.matches('\ncudacompat_node_differs{node="g1",aspect="driver"} 1\n', result.out, 1, true)
  end)

  it("does not overwrite what is no inventory", function()
    local snapshot = system.write(system.folder() .. "/g1.json", json.encode(node("g1", "8.0", "550.54")))
    local other = system.write(system.folder() .. "/notes.json", '{ "version": 1 }')
    assert.same(
      { 2, '{ "version": 1 }' },
      { system.cli({ "fleet", "merge", snapshot, "-o", other }).status, system.read(other) }
    )
  end)
end)

describe("an inventory", function()
  local function ask(task, ...)
    return system.cli { "fleet", task, FLEET, ... }
  end

  it("of version 1 opens whole", function()
    assert.same(json.decode(system.read(FLEET)), cuda.fleet(FLEET):inventory())
  end)

  it("gives a table against toolkits and frameworks", function()
    assert.matches(
      "\nv%[01%-40%] +4 x Tesla V100[^\n]* ok +broken %(arch%-dropped%) +limited",
      ask("table", "--toolkit", "12.4", "--toolkit", "13.0", "--framework", "pytorch=2.8.0+cu126").out
    )
  end)

  it("gives one list of architectures, for all or for a partition", function()
    assert.equal("7.0;8.0;9.0+PTX\n", ask("flags", "--toolkit", "12.4", "--format", "torch").out)
    assert.equal(
      "70\n",
      ask(
        "flags",
        "--toolkit",
        "12.4",
        "--format",
        "cmake",
        "--partition",
        "volta",
        "--policy",
        system.checkout .. "/spec/formats/policy-1.lua"
      ).out
    )
  end)

  it("holds each group's PTX to its own driver, and knows GPUs by name", function()
    local function flags(driver)
      return cuda
        .fleet({
          version = 1,
          groups = {
            { nodes = "r1", gpus = { { name = "RTX 2080" } }, driver = { version = "470.82" } },
            { nodes = "b1", gpus = { { name = "B200" } }, driver = { version = driver } },
          },
        })
        :flags { toolkit = "12.4" }
    end
    assert.equal("75-real;90-virtual", flags("580.65.06"):format "cmake")
    assert.matches("^on b1: ", (select(2, flags "535.54")))
  end)

  it("gives Slurm's features", function()
    assert.matches(
      "^NodeName=v%[01%-40%] Features=sm_70,cuda_12.4,sm_70_cuda_12.4,cuda_12.3,[^\n]*_11.0\n",
      ask("features").out
    )
  end)

  it("names the odd nodes out", function()
    local fleet = cuda.fleet()
    for _, snapshot in ipairs {
      node("g1", "8.0", "550.54"),
      node("g2", "8.0", "550.54"),
      node("g3", "8.0", "550.54", 1),
      node("k1", "3.7", "550.54"),
      node("h1", "9.0", "550.54"),
      node("e1", "9.0", "550.54", 0),
    } do
      fleet:merge(snapshot)
    end
    local odd = {}
    for _, group in ipairs(fleet:odd()) do
      odd[group.nodes] = group.reasons
    end
    assert.same({
      e1 = { "It has NVIDIA's driver, and no GPU." },
      g3 = { "GPUs: 1 x GPU 8.0, where 2 of its kind have 2 x GPU 8.0" },
      k1 = { "Driver 550.54 no longer supports GPU 3.7 (3.7)." },
    }, odd)
  end)

  it("says what a new driver or toolkit breaks", function()
    local result = ask("change", "--driver", "590.44.01")
    assert.same(
      { 1, "v[01-40]: broken", "driver-dropped-gpu" },
      { result.status, result.out:match "^(%S+ %a+)[^\n]*%[(%S+)%]\n$" }
    )
    assert.equal("nothing gets worse\n", ask("change", "--driver", "580.95.05").out)
    assert.matches("arch%-dropped", ask("change", "--toolkit", "13.0").out)
    local has_13 = cuda.fleet {
      version = 1,
      groups = { { nodes = "v1", gpus = { { name = "V100" } }, toolkits = { "13.0.88" } } },
    }
    assert.same({}, has_13:change { toolkit = "13.1", frameworks = { "pytorch=2.8.0+cu126" } })
  end)
end)
