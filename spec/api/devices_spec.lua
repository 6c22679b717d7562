local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local fixtures = require "spec.support.fixtures"
local needs = require "spec.support.needs"
local reports = require "spec.support.reports"
local system = require "spec.support.system"

local two_gpus = "NVIDIA H100 80GB HBM3:9.0:81559;Tesla T4:7.5:15360"

describe("the project's declarations", function()
  it("agree with NVIDIA's headers", function()
    local result = system.run {
      "cc",
      "-std=c11",
      "-fsyntax-only",
      "-I" .. system.checkout .. "/src",
      "-isystem",
      cuda.find("nvrtc.h", { env = needs.toolkit "conda-13.2" }).path:match "^(.*)/",
      system.checkout .. "/spec/support/prototypes.c",
    }
    assert.same({ 0, "" }, { result.status, result.err })
  end)

  it("number the device attributes as cuda.h does", function()
    local header, checked = core.lower(system.read(needs.headers() .. "/cuda.h")), 0
    for number, name in system.read("src/driver/attributes.c"):gmatch '%[(%d+)%] = "([%w_]+)"' do
      local theirs = header:match("cu_device_attribute_" .. name .. "%s*=%s*(%d+)")
      assert.equal(theirs or number, number, name)
      checked = checked + (theirs and 1 or 0)
    end
    assert.is_true(checked > 120)
  end)
end)

describe("on the test driver", function()
  it("driver gives its versions without starting it", function()
    local log = system.folder() .. "/log"
    local env = needs.driver { version = "550.54.14", cuda = "12040", log = log }
    local driver = system.lua("return cuda.driver()", { env = env })
    assert.same(
      { "550.54.14", "12.4", env.LD_LIBRARY_PATH .. "/libcuda.so.1" },
      { driver.version, driver.max_cuda, driver.path }
    )
    assert.equal("cuDriverGetVersion\nlive 0, depth 0\n", system.read(log))
  end)

  it("devices describes each GPU, and creates no context", function()
    local log = system.folder() .. "/log"
    local devices = system.lua(
      'return cuda.devices { attributes = { "CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE", "mps_enabled" } }',
      { env = needs.driver { gpus = two_gpus, log = log } }
    )
    local first = devices[1]
    assert.same(
      { 0, "NVIDIA H100 80GB HBM3", "9.0", 81559 * 2 ^ 20 },
      { first.index, first.name, first.capability, first.memory }
    )
    assert.same({ "GPU-a0b1c2d3-e4f5-0617-2839-4a5b6c7d8e9f", "0000:1a:00.0" }, { first.uuid, first.pci })
    assert.same({ 1024, 32 }, { first.limits.max_threads_per_block, first.limits.warp_size })
    assert.same({ l2_cache_size = 6 * 2 ^ 20 }, first.attributes) -- the other is newer than this driver
    assert.same({ 2, "7.5" }, { #devices, devices[2].capability })
    assert.not_matches("Ctx", system.read(log))
  end)

  it("an attribute that does not exist raises", function()
    assert.error_matches(function()
      cuda.devices { attributes = { "warp_sise" } }
    end, "did you mean warp_size")
  end)

  it("the command lists them, and says what CUDA_VISIBLE_DEVICES did", function()
    local env = needs.driver { gpus = two_gpus }
    env.CUDA_VISIBLE_DEVICES = "1"
    local result = system.cli({ "devices", "--attribute", "warp_size" }, { env = env })
    assert.matches("\n0 +Tesla T4 +7.5 +15.0 GiB +0000:1b:00.0 .*\n0 warp_size = 32\n$", result.out)
    assert.matches("CUDA_VISIBLE_DEVICES=1 selects", result.err)
  end)

  for _, case in ipairs {
    { "", "error", "is empty" },
    { "2", "error", "ends at '2', which is past the last GPU, which is 1" },
    { "-1", "error", "is negative" },
    { "all", "error", "is neither an index nor a UUID" },
    { "0,0", "error", "names 0 twice" },
    { "GPU-ffff", "error", "exactly one GPU's UUID" },
    { "0,5,1", "warning", "ends at '5'" },
    { " 1 ,", "info", "selects the GPUs" },
    { "GPU-a1b2", "info", "selects the GPUs" },
  } do
    it(("CUDA_VISIBLE_DEVICES='%s' is explained"):format(case[1]), function()
      local env = needs.driver { gpus = two_gpus }
      env.CUDA_VISIBLE_DEVICES = case[1]
      local finding = system.json({ "doctor" }, { env = env }).findings[1]
      assert.same({ "gpus-hidden", case[2] }, { finding.code, finding.severity })
      assert.matches(case[3], finding.evidence[1], 1, true)
      assert.equal(case[2] ~= "info", (finding.fixes[1] or {}).confirmed == true)
    end)
  end

  for fault, code in pairs {
    ["cuInit=802"] = "fabric-manager-down",
    ["cuInit=803"] = "driver-library-mismatch",
    ["cuInit=804"] = "compat-driver-misused",
    ["cuInit=999"] = "driver-needs-reload",
    ["cuInit=34"] = "driver-stub-loaded",
    ["cuDeviceGetName=999"] = "driver-needs-reload",
    ["cuInit=12345"] = "driver-failed",
  } do
    it(fault .. " is " .. code, function()
      local options = { machine = needs.machine(), env = needs.driver { fault = fault } }
      local report, result = system.json({ "doctor" }, options)
      assert.same({ 1, { code } }, { result.status, reports.alarms(report) })
      assert.same(
        { nil, code },
        { system.lua("local devices, _, code = cuda.devices() return devices, code", options) }
      )
    end)
  end

  for fault, summary in pairs {
    ["cuInit=hang"] = "hung in cuInit",
    ["cuDeviceGetName=crash"] = "crashed in cuDeviceGetName",
  } do
    it("a driver that " .. summary .. " is a finding, and the rest is still examined", function()
      local env = needs.driver { fault = fault }
      env.CUDA_HOME = fixtures.toolkit(system.folder(), "12.4.131")
      local report = system.json({ "doctor", "--timeout", "1" }, { env = env, machine = needs.machine() })
      assert.same({ "driver-unresponsive" }, reports.alarms(report))
      assert.matches(summary, report.findings[1].summary)
      assert.matches("up to CUDA 13.0", report.stack[2].summary)
      assert.matches("CUDA 12.4.131", report.stack[3].summary)
      assert.equal("driver-unresponsive", system.json({ "devices", "--timeout", "1" }, { env = env }).code)
    end)
  end

  it("env and compile do not take a driver that crashes for the lack of a GPU", function()
    local options = { env = needs.driver { fault = "cuInit=crash" } }
    assert.equal("driver-unresponsive", system.json({ "env", "--for", "uv" }, options).code)
    options.input, options.env.VIRTUAL_ENV = "", needs.nvrtc()
    local said = system.cli({ "compile", "-", "-o", system.folder() .. "/out.cubin" }, options).err
    assert.matches("the driver did not list the GPUs (cuInit", said, 1, true)
  end)

  it("a MIG device has a MIG's UUID", function()
    local env = needs.driver { gpus = "NVIDIA A100-SXM4-40GB MIG 1g.5gb:8.0:4864" }
    assert.matches("^MIG%-", system.lua("return cuda.devices()", { env = env })[1].uuid)
  end)

  it("snapshot loads no driver into the caller", function()
    local gpus, mapped = system.lua(
      'return #cuda.snapshot().gpus, io.open("/proc/self/maps"):read "*a"',
      { env = needs.driver {} }
    )
    assert.equal(1, gpus)
    assert.not_matches("libcuda.so", mapped, 1, true)
  end)

  it("a whole healthy machine is ok", function()
    local machine = needs.machine()
    fixtures.card(
      machine,
      { id = "2204", module = "580.65.06", open = true, name = "NVIDIA GeForce RTX 3090" }
    )
    fixtures.card(machine, { id = "1aef", pci = "0000:1a:00.1", class = "0x040300" })
    fixtures.toolkit(machine .. "/usr/local/cuda", "12.4.131")
    local report = system.json({ "doctor" }, { machine = machine, env = needs.driver {} })
    assert.same({ "ok", {} }, { report.verdict, report.findings })
  end)
end)

describe("where the driver cannot start", function()
  local function diagnosis(card, env)
    local machine = needs.machine()
    fixtures.card(machine, card)
    local report, result = system.json({ "doctor" }, { machine = machine, env = env })
    assert.same({ 1, "broken" }, { result.status, report.verdict })
    return report.findings[1], machine
  end

  it("no GPU at all is limited, and broken if one is required", function()
    local options = { machine = needs.machine() }
    local report, result = system.json({ "doctor" }, options)
    assert.same({ 0, "limited", "no-gpu" }, { result.status, report.verdict, report.findings[1].code })
    assert.equal(1, system.cli({ "doctor", "--require-gpu" }, options).status)
    assert.equal("driver-missing", system.json({ "devices" }, options).code)
  end)

  it("a card that Nova holds is told so", function()
    assert.matches("nova", diagnosis({ id = "2684", holder = "NovaCore" }).summary:lower())
  end)

  it("a card with no driver is broken, and is named", function()
    local finding = diagnosis { id = "1b06", holder = "nouveau" }
    assert.same({ "driver-missing", "nouveau" }, { finding.code, finding.summary:match "nouveau" })
    assert.matches("10de:1b06 (6.1) is at 0000:1a:00.0", table.concat(finding.evidence), 1, true)
    assert.matches("R580 branch, the last for this GPU", finding.fixes[1].summary)
  end)

  it("the kernel module and the cards are still reported", function()
    local env = needs.driver { version = "550.120", fault = "cuInit=804" }
    local finding, machine =
      diagnosis({ id = "2204", module = "550.54.14", name = "NVIDIA GeForce RTX 3090" }, env)
    assert.same({ "driver-library-mismatch", "sudo reboot" }, { finding.code, finding.fixes[1].command })
    local result = system.cli({ "devices" }, { machine = machine, env = env })
    assert.matches("kernel module is 550.54.14.*GeForce RTX 3090 %(8.6%) is at 0000:1a:00.0", result.err)
  end)

  it("a truncated libcuda harms nobody", function()
    local env = needs.driver {}
    local path = env.LD_LIBRARY_PATH .. "/libcuda.so.580.65.06"
    system.write(path, system.read(path):sub(1, 5000))
    local finding, machine = diagnosis({ id = "2204", module = "580.65.06" }, env)
    assert.matches("is truncated", finding.summary)
    assert.matches("is truncated", system.cli({ "devices" }, { machine = machine, env = env }).err)
  end)

  for _, case in ipairs {
    { { id = "1c03", module = "590.44.01" }, "driver-dropped-gpu", "R580 branch" },
    { { id = "1db4", module = "570.26", open = true }, "driver-dropped-gpu", "proprietary kernel module" },
    { { id = "2b85", module = "550.54.14", open = true }, "driver-too-old", "570.26 or later" },
    { { id = "29bc", module = "550.54.14", open = true }, "driver-too-old", "570.26 or later" },
    { { id = "2b85", module = "570.26" }, "driver-missing", "open kernel module" },
    { { id = "2204", module = "570.26" }, "gpus-hidden", "" },
  } do
    it(("card %s on module %s is %s"):format(case[1].id, case[1].module, case[2]), function()
      local finding = diagnosis(case[1], needs.driver { gpus = "", version = case[1].module })
      assert.equal(case[2], finding.code)
      assert.matches(case[3], finding.fixes[1].summary)
    end)
  end

  it("NVIDIA's forward-compatibility library is refused on a newer kernel module", function()
    local host = needs.driver {}
    local env =
      { LD_LIBRARY_PATH = needs.toolkit "conda-compat-575" .. "/cuda-compat:" .. host.LD_LIBRARY_PATH }
    local finding = diagnosis({ id = "2204", module = "580.65.06" }, env)
    assert.same(
      { "compat-driver-misused", { LD_LIBRARY_PATH = host.LD_LIBRARY_PATH } },
      { finding.code, finding.fixes[1].env }
    )
  end)

  it("an ordinary driver is no forward-compatibility library, though it has the note of one", function()
    local folder = system.folder "lib64"
    local library = needs.toolkit "conda-compat-575" .. "/cuda-compat/libcuda.so.575.57.08"
    system.output { "cp", library, folder }
    system.link("libcuda.so.575.57.08", folder .. "/libcuda.so.1")
    local finding = diagnosis({ id = "2204", module = "580.65.06" }, { LD_LIBRARY_PATH = folder })
    assert.equal("driver-library-mismatch", finding.code)
    assert.not_matches("compat", finding.summary .. finding.fixes[1].summary)
  end)

  it("a control device that answers is evidence of a GPU, where no PCI bus shows one", function()
    local script =
      [[mount -t tmpfs none /dev && touch /dev/nvidiactl /dev/null && exec "$0"/bin/cudacompat doctor --json]]
    local result = system.run(
      { "sh", "-c", script, system.prefix },
      { machine = needs.machine(), product = true }
    )
    local report = assert(require("dkjson").decode(result.out), result.err)
    assert.same({ "broken", "driver-missing" }, { report.verdict, report.findings[1].code })
    assert.is_nil(reports.finding(report, "no-gpu"))
  end)

  it("a Linux driver inside WSL hides WSL's own", function()
    local machine = needs.machine()
    fixtures.library(machine .. "/usr/lib/wsl/lib/libcuda.so.1")
    local finding =
      system.json({ "doctor" }, { machine = machine, env = needs.driver { gpus = "" } }).findings[1]
    assert.equal("driver-library-mismatch", finding.code)
    assert.matches("LD_LIBRARY_PATH=/usr/lib/wsl/lib:", finding.fixes[1].command)
  end)
end)

describe("on a GPU #gpu", function()
  it("devices agrees with nvidia-smi and with the probe", function()
    local probed = needs.gpu()
    local listed = system.output({
      needs.program "nvidia-smi",
      "--query-gpu=uuid,name,compute_cap,driver_version",
      "--format=csv,noheader",
    }, { env = { LD_LIBRARY_PATH = os.getenv "LD_LIBRARY_PATH" } })
    local driver = assert(cuda.driver())
    for index, device in ipairs(assert(cuda.devices { attributes = { "all" } })) do
      assert.matches(
        ("%s, %s, %s, %s"):format(device.uuid, device.name, device.capability, driver.kernel_module),
        listed,
        1,
        true
      )
      assert.same(
        { probed[index].uuid, probed[index].memory, 32 },
        { device.uuid, device.memory, device.attributes.warp_size }
      )
    end
  end)

  it("doctor finds the GPU and the driver in order, and the cards on the bus", function()
    local gpus, report = needs.gpu(), assert(cuda.doctor { require_gpu = true })
    assert.equal("ok", report.stack[1].status)
    assert.not_equal("broken", report.stack[2].status)
    assert.matches(gpus[1].pci, system.cli({ "snapshot" }).out:match '"cards":%b[]', 1, true)
  end)
end)
