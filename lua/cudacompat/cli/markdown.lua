-- A report to paste into a bug tracker. All of its text stands in code blocks, where nothing is markup.
local lists = require "cudacompat.base.lists"
local output = require "cudacompat.cli.output"
local redact = require "cudacompat.snapshot.redact"
local reports = require "cudacompat.cli.reports"

local markdown = {}

---@param lines string[]
---@return string block with a fence that is longer than any inside it
local function fenced(lines)
  local text, fence = output.printable(table.concat(lines, "\n")), "```"
  for run in text:gmatch "`+" do
    fence = #run >= #fence and run .. "`" or fence
  end
  return ("%stext\n%s\n%s"):format(fence, text, fence)
end

---@param finding cudacompat.Finding
---@return string
local function section_of(finding)
  local lines = lists.join(
    { finding.summary },
    finding.evidence,
    { finding.step and "First: " .. finding.step }
  )
  for _, fix in ipairs(finding.fixes) do
    lines[#lines + 1] = (fix.confirmed and "Fix: " or "Try: ") .. fix.summary
    for line in (fix.diff or ""):gmatch "([^\r\n]*)\r?\n" do
      lines[#lines + 1] = "    " .. line
    end
    lines[#lines + 1] = fix.command and "    " .. fix.command
  end
  return ("**%s** `%s`\n\n%s"):format(finding.severity, finding.code, fenced(lines))
end

---@param report cudacompat.Report
---@param version string cudacompat's
---@param snapshot? cudacompat.Snapshot the saved machine that the report is about
---@return string
function markdown.of(report, version, snapshot)
  report = redact.report(report, snapshot)
  local stack = lists.map(report.stack, function(layer)
    return ("%-9s %-8s %s"):format(layer.layer, layer.status, layer.summary)
  end)
  for _, part in ipairs(reports.other_parts(report)) do
    stack[#stack + 1] = ("%-9s %-8s %s %s"):format("part", part.status, part.name, part.version or "")
  end
  local on_nodes = report --[[@as cudacompat.NodesReport]]
  for _, row in ipairs(on_nodes.nodes and reports.node_table(on_nodes) or {}) do
    stack[#stack + 1] = table.concat(row, "  ")
  end
  stack = lists.join(stack, reports.closing_lines(on_nodes))
  local heading = ("### cudacompat %s: %s"):format(version, report.verdict)
  return table.concat(
    lists.join(lists.present(heading, stack[1] and fenced(stack)), lists.map(report.findings, section_of)),
    "\n\n"
  )
end

return markdown
