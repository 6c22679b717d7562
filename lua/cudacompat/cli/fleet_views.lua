-- How `fleet` prints its answers.
local features = require "cudacompat.fleet.features"
local lists = require "cudacompat.base.lists"
local output = require "cudacompat.cli.output"
local shell = require "cudacompat.base.shell"
local verification = require "cudacompat.fleet.verification"

---@type table<string, fun(answer: any)>
local fleet_views = {}

function fleet_views.table(rows)
  local heading = lists.map(rows[1] and rows[1].results, function(result)
    return result.framework or ("CUDA " .. result.toolkit)
  end)
  local lines = { lists.join({ "Nodes", "Hardware" }, heading) }
  for _, row in ipairs(rows) do
    local nodes = #row.nodes > 40 and ("%s... (%d)"):format(row.nodes:sub(1, 30), row.count) or row.nodes
    local verdicts = lists.map(row.results, function(result)
      return result.verdict .. (result.code and (" (%s)"):format(result.code) or "")
    end)
    lines[#lines + 1] = lists.join({ nodes, row.label }, verdicts)
  end
  output.table(lines)
end

function fleet_views.features(rows)
  for _, row in ipairs(rows) do
    output.line(
      row.features[1] and ("NodeName=%s Features=%s"):format(row.nodes, table.concat(row.features, ","))
        or ("# %s: faulty, so no features"):format(row.nodes)
    )
  end
end

-- scontrol replaces all of a node's features, so the site's own are read when the commands run.
local UPDATER = [[
set -e
with_own() { { echo "$1" | tr , '\n' | grep -Ev '%s|^\(null\)$'; echo "$2"; } | grep . | paste -sd, -; }
set_features() {
  now=$(sinfo --all --noheader --nodes="$1" --format='%%N %%f %%b')
  echo "$now" | while read -r nodes available active; do
    [ -z "$nodes" ] || scontrol update NodeName="$nodes" \
      AvailableFeatures="$(set +e; with_own "$available" "$2")" ActiveFeatures="$(set +e; with_own "$active" "$2")"
  done
}]]

function fleet_views.scontrol(rows)
  output.line(UPDATER:format(features.EXPRESSION))
  for _, row in ipairs(rows) do
    output.line(shell.command { "set_features", row.nodes, table.concat(row.features, ",") })
  end
end

function fleet_views.odd(rows)
  for _, row in ipairs(rows) do
    output.line(output.printable(table.concat(lists.join({ row.nodes }, row.reasons), "\n  ")))
  end
  if not rows[1] then
    output.line "no node is faulty, or differs from its kind"
  end
end

function fleet_views.change(rows)
  for _, row in ipairs(rows) do
    local what = row.modules
        and ("%s %s"):format(
          row.mended and "mends" or row.verdict == "broken" and "breaks" or "limits",
          table.concat(row.modules, " ")
        )
      or ("%s, was %s"):format(row.verdict, row.before)
    local why = not row.mended and (": %s [%s]"):format(row.summary, row.code) or ""
    output.line(output.printable(("%s: %s%s"):format(row.nodes, what, why)))
  end
  if not lists.any(rows, function(row)
    return not row.mended
  end) then
    output.line "nothing gets worse"
  end
end

---@param result cudacompat.Verification
function fleet_views.verify(result)
  local endings = {
    ok = result.listed and "is as the inventory has it" or "has no GPU, and the inventory does not list it",
    broken = "differs from the inventory",
    unknown = "cannot be compared, as its GPUs were not examined",
  }
  output.line(("%s %s"):format(result.node, endings[result.verdict]))
  for _, each in ipairs(result.differences) do
    output.line(
      output.printable(
        ("  %s: %s, where the inventory has %s"):format(each.aspect, each.found, each.expected)
      )
    )
  end
end

---@param result cudacompat.Verification
function fleet_views.prometheus(result)
  local function gauge(name, help)
    output.line(("# HELP cudacompat_%s %s\n# TYPE cudacompat_%s gauge"):format(name, help, name))
  end
  gauge("node_matches_inventory", "Whether the node is as the inventory has it.")
  output.line(
    ('cudacompat_node_matches_inventory{node="%s"} %d'):format(result.node, result.verdict == "ok" and 1 or 0)
  )
  gauge("node_differs", "Whether the node differs from the inventory in one aspect.")
  for _, aspect in ipairs(verification.ASPECTS) do
    local differs = lists.any(result.differences, function(each)
      return each.aspect == aspect
    end)
    output.line(
      ('cudacompat_node_differs{node="%s",aspect="%s"} %d'):format(result.node, aspect, differs and 1 or 0)
    )
  end
end

return fleet_views
