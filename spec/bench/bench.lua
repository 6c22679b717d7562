-- What the benchmarks share. Each prints ratios to a peer that ran beside it.
local lists = require "cudacompat.base.lists"
local system = require "spec.support.system"

local bench = { command = system.prefix .. "/bin/cudacompat" }

-- The packaged command, or nil with a line that says what is left out.
function bench.packaged(purpose)
  local path = system.checkout .. "/build/package-x86_64/cmake/bin/cudacompat"
  if system.exists(path) then
    return path
  end
  bench.skip(purpose, "scripts/package")
end

-- Builds spec/bench/NAME.c.
function bench.program(name, options)
  local path = ("%s/bench-%s"):format(system.scratch, name)
  if not system.exists(path) then
    local source = ("%s/spec/bench/%s.c"):format(system.checkout, name)
    system.output(lists.join({ "cc", "-O2", "-D_GNU_SOURCE", source, "-o", path }, options))
  end
  return path
end

-- A whole process's median milliseconds, and its peak megabytes.
function bench.process(runs, words, env)
  local printed =
    system.output(lists.join({ bench.program "timer", tostring(runs) }, words), { product = true, env = env })
  local milliseconds, kilobytes = printed:match "(%S+) (%S+)"
  return tonumber(milliseconds), kilobytes / 1024
end

-- Runs two measurements in turn, and gives the least of each, since a machine's speed drifts.
function bench.in_turn(rounds, first, second)
  local a, b = math.huge, math.huge
  for _ = 1, rounds do
    a, b = math.min(a, (first())), math.min(b, (second()))
  end
  return a, b
end

function bench.skip(purpose, lacking)
  print(("%-58s not measured: needs %s"):format(purpose, lacking))
end

-- A folder of spec/toolkits.txt, or nil with a line that says what is left out.
function bench.toolkit(name, purpose)
  local path = ("%s/%s"):format(os.getenv "CUDACOMPAT_TOOLKITS", name)
  if system.exists(path .. ".fetched") then
    return path
  end
  bench.skip(purpose, name .. " (scripts/bench --fetch)")
end

-- `target` is a comparison such as ">= 10"; the rest is the figures behind the value.
function bench.report(what, value, target, format, ...)
  local sign, bound = target:match "(%S+) (%S+)"
  local met = sign == ">=" and value >= tonumber(bound) or sign == "<=" and value <= tonumber(bound)
  print(
    ("%-58s %8.2f  %-8s %-6s %s"):format(what, value, target, met and "met" or "MISSED", format:format(...))
  )
end

-- A figure that has no target.
function bench.note(what, value, format, ...)
  print(("%-58s %8.2f  %-15s %s"):format(what, value, "", format:format(...)))
end

return bench
