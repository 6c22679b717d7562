-- What is known of Windows on any machine: its binaries, and its shells.
local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"
local needs = require "spec.support.needs"
local shell = require "cudacompat.base.shell"
local system = require "spec.support.system"

describe("inspect on Windows' binaries #once", function()
  local function module()
    return needs.toolkit "windows-cupy" .. "/cupy/random/_generator_api.cp311-win_amd64.pyd"
  end

  it("lists the code that cuobjdump lists", function()
    -- Linux's cuobjdump reads no DLL, so it gets the section alone.
    local section, objcopy = system.folder() .. "/code.fatbin", needs.program "x86_64-w64-mingw32-objcopy"
    system.output { objcopy, "-O", "binary", "--only-section=.nv_fatb", module(), section }
    local listing = system.output { needs.toolkit "conda-12.9" .. "/bin/cuobjdump", "--list-elf", section }
    local expected = {}
    for target in listing:gmatch "sm_(%w+)%.cubin" do
      expected[#expected + 1] = target
    end
    local file = cuda.inspect(module(), { gpus = { "A100" } }).files[1]
    local listed = lists.map(file.cubin, function(target)
      return (target:gsub("f$", "")) -- cuobjdump leaves this suffix out
    end)
    assert.same({ "pe", lists.unique(expected), "native" }, { file.format, listed, file.gpus[1].status })
  end)

  it("calls a damaged one so", function()
    local whole = system.read(module())
    for _, size in ipairs { 100, 500, 5000, math.floor(#whole / 2) } do
      local report, message, code =
        cuda.inspect(system.write(system.folder() .. "/cut.pyd", whole:sub(1, size)), { gpus = { "A100" } })
      assert.same({ nil, "bad-input" }, { report, code })
      assert.matches("cut%.pyd is ", message)
    end
  end)
end)

describe("a command for PowerShell #once", function()
  local texts = {
    "a b",
    "R&D",
    "100%",
    "%PATH%",
    "O'Neil",
    "O’Neil",
    "$HOME",
    "a;b",
    "`n",
    "torch>=2,<3",
    "-Da=1.2",
    "@x",
    "1.10",
    "1kb",
    "(x)",
  }

  local function powershell(script)
    local file = system.write(system.folder() .. "/script.ps1", script)
    local env = {
      DOTNET_SYSTEM_GLOBALIZATION_INVARIANT = "1",
      POWERSHELL_TELEMETRY_OPTOUT = "1",
      POWERSHELL_UPDATECHECK = "Off",
      PATH = needs.toolkit "powershell" .. "/bin:/usr/bin:/bin",
      DOTNET_ROOT = needs.toolkit "powershell" .. "/lib/dotnet",
    }
    return system.output({ "pwsh", "-NoProfile", "-File", file }, { env = env })
  end

  it("keeps each word and each value as it is", function()
    local printer = system.link("/usr/bin/printf", system.folder "it's & more" .. "/printf")
    local script = { shell.sequence({ lists.join({ printer, "%s\\n" }, texts) }, "powershell") }
    for _, text in ipairs(texts) do
      script[#script + 1] = shell.settings({ A = text }, "powershell") .. "; printenv A"
    end
    assert.equal(table.concat(lists.join(texts, texts), "\n"), powershell(table.concat(script, "\n")))
  end)

  it("adds to a variable, and keeps what that has", function()
    local script = lists.map(texts, function(text)
      return "$env:A = 'own'; " .. shell.additions({ A = text }, "powershell")[1] .. "; printenv A"
    end)
    assert.equal("own " .. table.concat(texts, "\nown "), powershell(table.concat(script, "\n")))
  end)

  it("stops where sh would", function()
    local steps = {
      { "printf", "a" },
      { "false" },
      { "printf", "b", may_fail = true },
      { "printf", "c" },
      { "printf", "d" },
    }
    assert.equal("acd", system.output { "sh", "-c", shell.sequence(steps) })
    assert.equal("acd", powershell(shell.sequence(steps, "powershell")))
  end)
end)

describe("a command for cmd", function()
  it("quotes what is special, and keeps a percent sign from being expanded", function()
    assert.equal(
      [["C:\R&D\\"^%"x"^%"\python.exe" -m "a>=1" "say ""hi""" && b & c]],
      shell.sequence(
        { { "C:/R&D/%x%/python.exe", "-m", "a>=1", 'say "hi"' }, { "b", may_fail = true }, { "c" } },
        "cmd"
      )
    )
    assert.equal(
      [[set "A=x&y" & set ^"B=^%x^%^&^" & set "C="]],
      shell.settings({ A = "x&y", B = "%x%&", C = false }, "cmd", " & ")
    )
  end)
end)
