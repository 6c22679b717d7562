local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local lists = require "cudacompat.base.lists"

local toolkits = lists.filter_map(core.releases(), function(release)
  return not release.driver_only and release.version or nil
end)
local capabilities = lists.map(core.architectures(), function(architecture)
  return architecture.capability
end)

-- The rules of NVIDIA's programming guide, written apart from the product's.
local tegra = { [32] = true, [53] = true, [62] = true, [72] = true, [87] = true, [88] = true, [110] = true }

local function number_of(text)
  local number = tonumber((text:gsub("%D", "")))
  return number == 101 and 110 or number
end

local function runs(target, is_ptx, gpu)
  local built, device = number_of(target), number_of(gpu)
  local same_major = math.floor(built / 10) == math.floor(device / 10)
  return built == device
    or built < device and (is_ptx or same_major and not tegra[built] and not tegra[device])
end

local function some(random, items)
  local chosen = {}
  for index = 1, 1 + random.below(4) do
    chosen[index] = random.pick(items)
  end
  return chosen
end

local function assert_reads_back(plan, context)
  for _, format in ipairs { "nvcc", "cmake", "torch", "clang", "tensorflow", "cupy" } do
    local text, lost = plan:format(format)
    local from = (format == "cmake" or format == "torch" or format == "tensorflow") and format or nil
    local again = assert(cuda.flags { arch = text, from = from, toolkit = plan.toolkit })
    if not lost then
      assert.same(plan:args(), again:args(), ("%s as %s: %s"):format(context, format, text))
    end
  end
end

describe("for every toolkit", function()
  it("random GPUs are each covered, or one was dropped", function()
    local random, covered = require "spec.support.random"(20240611), 0
    for _, toolkit in ipairs(toolkits) do
      for _ = 1, 40 do
        local gpus = some(random, capabilities)
        local context = ("%s on %s"):format(table.concat(gpus, " "), toolkit)
        local plan, message, code = cuda.flags { gpus = gpus, toolkit = toolkit }
        if plan then
          covered = covered + 1
          assert(#plan.ptx == 1 or table.concat(plan.notes):find "first start", context)
          for _, gpu in ipairs(gpus) do
            local native = lists.find(plan.cubin, function(target)
              return runs(target, false, gpu)
            end)
            local jit = lists.find(plan.ptx, function(target)
              return runs(target, true, gpu)
            end)
            assert(native or jit and table.concat(plan.notes):find "first start", context)
          end
          assert_reads_back(plan, context)
        else
          assert.equal("arch-dropped", code, context)
          assert(lists.find(gpus, function(gpu)
            return message:find("dropped capability " .. gpu, 1, true)
          end))
        end
      end
    end
    assert.is_true(covered > 400)
  end)

  it("random lists adapt to a plan that reads back", function()
    local random, read = require "spec.support.random"(7), 0
    local items = lists.join(capabilities, { "9.0a", "10.0f", "10.0a", "10.3f", "12.0f", "12.1a", "11.0f" })
    for _, toolkit in ipairs(toolkits) do
      for _ = 1, 20 do
        local list = lists.map(some(random, items), function(item)
          return item .. random.pick { "", "+PTX", "-real", "-virtual" }
        end)
        local plan, _, code = cuda.flags { arch = list, toolkit = toolkit, adapt = true }
        if plan then
          read = read + 1
          assert_reads_back(plan, ("%s on %s"):format(table.concat(list, " "), toolkit))
        else
          assert.equal("arch-dropped", code)
        end
      end
    end
    assert.is_true(read > 400)
  end)
end)
