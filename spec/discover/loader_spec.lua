local fixtures = require "spec.support.fixtures"
local needs = require "spec.support.needs"
local system = require "spec.support.system"

-- The real loader is the oracle: ldd runs it.
describe("the predicted binding agrees with the loader", function()
  local root, copies
  local function copy_in(folder)
    return fixtures.library(
      ("%s/%s/libnvJitLink.so.12"):format(root, folder),
      { exports = { "nvJitLinkCreate" } }
    )
  end
  local function user(spec)
    spec.needs, spec.imports = spec.needs or { copies.a }, { "nvJitLinkCreate" }
    return fixtures.library(root .. "/user/libcusparse.so.12", spec)
  end
  local function agrees(expected, file, options)
    local traced = system.run({ "ldd", file }, options).out:match "libnvJitLink.so.12 => ([^\n]-) %(0x"
    assert.equal(expected, traced and traced:match "([^/]+)/[^/]+$")
    assert.equal(traced, system.json({ "find", "nvjitlink", "--needed-by", file }, options).path)
  end

  before_each(function()
    root = system.folder "lïb s"
    copies = { a = copy_in "a", b = copy_in "b", c = copy_in "c" }
  end)

  it("RPATH beats LD_LIBRARY_PATH", function()
    agrees("a", user { rpath = "$ORIGIN/../a" }, { env = { LD_LIBRARY_PATH = root .. "/b" } })
  end)

  it("LD_LIBRARY_PATH beats RUNPATH, in its own order", function()
    local file = user { runpath = "${ORIGIN}/../a" }
    agrees("a", file)
    agrees("c", file, { env = { LD_LIBRARY_PATH = ("/gone;%s/c:%s/b"):format(root, root) } })
  end)

  it("a program's RPATH is inherited, and its RUNPATH is not", function()
    local middle = user {}
    local folders = "$ORIGIN/../user:$ORIGIN/../b"
    agrees("b", fixtures.program(root .. "/bin/old", { needs = { middle }, rpath = folders }))
    agrees(nil, fixtures.program(root .. "/bin/new", { needs = { middle }, runpath = folders }))
  end)

  it("a library's own RUNPATH switches off the RPATH that it would inherit", function()
    local middle = user { runpath = "$ORIGIN/../c" }
    agrees(
      "c",
      fixtures.program(root .. "/bin/program", { needs = { middle }, rpath = "$ORIGIN/../user:$ORIGIN/../b" })
    )
  end)

  it("whoever asks first decides for all", function()
    local middle = user { rpath = "$ORIGIN/../c" }
    agrees(
      "b",
      fixtures.program(
        root .. "/bin/program",
        { needs = { middle, copies.a }, runpath = "$ORIGIN/../user:$ORIGIN/../b" }
      )
    )
  end)

  it("a library's $ORIGIN is the folder of the link that it was found through", function()
    agrees("b", system.link(user { runpath = "$ORIGIN" }, root .. "/b/libcusparse.so.12"))
  end)

  it("a library for another processor is passed over", function()
    local bytes = system.read(copies.b)
    system.write(copies.b, bytes:sub(1, 18) .. "\21\0" .. bytes:sub(21))
    agrees("c", user {}, { env = { LD_LIBRARY_PATH = ("%s/b:%s/c"):format(root, root) } })
  end)

  it("an empty file stops the search", function()
    system.write(copies.b, "")
    local file, options = user { runpath = "$ORIGIN/../a" }, { env = { LD_LIBRARY_PATH = root .. "/b" } }
    local traced = system.run({ "ldd", file }, options)
    assert.matches("file too short", traced.out .. traced.err)
    assert.matches(
      "/b/libnvJitLink.so.12, which is empty",
      system.cli({ "find", "nvjitlink", "--needed-by", file }, options).err
    )
  end)

  it("the cache comes after RUNPATH, and before the default folders", function()
    local machine = needs.machine()
    system.write(machine .. "/etc/ld.so.conf.d/000.conf", "/opt/cached\n")
    system.write(machine .. "/opt/cached/libnvJitLink.so.12", system.read(copies.a))
    system.write(machine .. "/usr/lib/libnvJitLink.so.12", system.read(copies.a))
    agrees("cached", user {}, { machine = machine })
    agrees("a", user { runpath = "$ORIGIN/../a" }, { machine = machine })
  end)

  for _, versioned in ipairs { true, false } do
    it("on the symbols that are missing, " .. (versioned and "with" or "without") .. " versions", function()
      local names = { "nvJitLinkCreate", "__nvJitLinkAddData_12_4" }
      local newer = fixtures.library(copies.a, { exports = names, versioned = versioned })
      fixtures.library(copies.b, { exports = { names[1] }, versioned = versioned })
      local file = fixtures.library(
        root .. "/libextension.so",
        { needs = { newer }, imports = { names[1], names[2], "PyList_New" } }
      )
      local options = { env = { LD_LIBRARY_PATH = root .. "/b" } }
      local traced = system.run({ "ldd", "-r", file }, options)
      assert.matches("undefined symbol: " .. names[2], traced.out .. traced.err)
      assert.same({ names[2] }, system.json({ "find", "nvjitlink", "--needed-by", file }, options).missing)
    end)
  end
end)
