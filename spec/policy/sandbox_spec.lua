local bounded = require "cudacompat.policy.bounded"
local cuda = require "cudacompat"
local new_random = require "spec.support.random"
local system = require "spec.support.system"

local function policy(code)
  return cuda.policy(system.write(system.folder() .. "/policy.lua", code .. "\nreturn { version = 1 }"))
end

describe("a policy's limits hold inside Lua's own library", function()
  for code, limit in pairs {
    ['local _ = ("x"):rep(2 ^ 30)'] = "32 MB",
    ['local _ = string.rep("", 2 ^ 40)'] = "instructions",
    ['local big, all = ("x"):rep(2 ^ 22), {} for i = 1, 500 do all[i] = big end local _ = table.concat(all)'] = "32 MB",
    ['local big = ("x"):rep(2 ^ 16) local _ = big:gsub(".", big)'] = "32 MB",
    ['local _ = ("a"):rep(60):match(("a*"):rep(20) .. "b")'] = "instructions",
    ['local _ = string.find(("a"):rep(40), ("a?"):rep(40) .. ("a"):rep(40) .. "b")'] = "instructions",
    ['for _ in ("a"):rep(10 ^ 6):gmatch ".-b" do end'] = "instructions",
    ["local t = {} for i = 1, 2e5 do t[i] = -i end while true do table.sort(t) end"] = "instructions",
    ['local _ = ("("):rep(10 ^ 6):find "%b()"'] = "instructions",
  } do
    it("for " .. code, function()
      local message = select(2, policy(code))
      assert.matches("policy.lua:1: it ran past the limit of ", message, 1, true)
      assert.is_truthy(message:find(limit, 1, true) or message:find "seconds", message)
      assert.equal(string, getmetatable("").__index)
    end)
  end

  it("and leave a long pattern that is quick alone", function()
    assert(policy 'assert(("a1_"):rep(100):match(("(%a+)%d*[_.]?"):rep(12)) == "a")')
  end)

  it("by a matcher that goes the way of Lua's own", function()
    local random = new_random(5)
    local pieces = {
      "a",
      "b*",
      ".-",
      "%d+",
      "[a-b]?",
      "[^]]*",
      "(a+)",
      "()",
      "%b()",
      "%f[%w]",
      "%.",
      "$",
      "^",
      "(.)%1",
      "[%]]",
      "-",
    }
    local matched = 0
    for _ = 1, 2000 do
      local pattern, subject = "", ""
      for _ = 1, random.pick { 2, 3, 7 } do
        pattern, subject =
          pattern .. random.pick(pieces), subject .. random.pick { "aab", "(1)", "b.]", "12 ", "$^-" }
      end
      assert.same({ pcall(string.find, subject, pattern) }, { pcall(bounded.string.find, subject, pattern) })
      assert.equal(subject:gsub(pattern, "x"), (bounded.string.gsub(subject, pattern, "x")))
      local first, last = subject:find(pattern)
      assert.same({ first, last }, { bounded.find_slowly(subject, pattern, 1) }, pattern .. " in " .. subject)
      matched = matched + (first and 1 or 0)
    end
    assert.is_true(matched > 200)
  end)
end)
