local needs = require "spec.support.needs"
local system = require "spec.support.system"
local test_driver = require "spec.support.test_driver"

if _VERSION == "Lua 5.4" then
  for _, name in ipairs {
    "fused",
    "reduction",
    "matrix_product",
    "template",
    "mandelbrot",
    "overlap",
    "graph",
    "lto",
  } do
    local words = { system.interpreter, ("%s/examples/kernels/%s.lua"):format(system.checkout, name) }

    describe("the example " .. name, function()
      it("compiles, launches, and notices that the test driver computed nothing", function()
        local log = system.folder() .. "/log"
        local result = system.run(words, {
          product = true,
          env = test_driver.variables { log = log, nvrtc = name == "lto" and needs.toolkit "conda-12.9" },
        })
        assert.matches("the GPU and the CPU disagree", result.err)
        assert.matches("\nlaunch ", system.read(log))
      end)

      it("agrees with the CPU #gpu", function()
        needs.gpu()
        assert.matches(
          "agrees? with the CPU",
          system.output(words, { product = true, env = needs.gpu_variables() })
        )
      end)
    end)
  end
end
