-- A report as text that fits a screen: the stack, then the root cause in full, then the rest.
local catalogue = require "cudacompat.frameworks.catalogue"
local lists = require "cudacompat.base.lists"
local output = require "cudacompat.cli.output"
local shell = require "cudacompat.base.shell"

local reports = {}

local MOST = { evidence = 5, fixes = 3, others = 5, parts = 8 }

local colours = { ok = 32, limited = 33, warning = 33, broken = 31, error = 31, unknown = 35, strong = 1 }
local layer_names = {
  gpu = "GPU",
  driver = "Driver",
  toolkit = "Toolkit",
  compiler = "Compiler",
  framework = "Framework",
  code = "Code",
}

---@return fun(style: string, text: string): string
local function painter()
  local coloured = output.is_terminal() and (os.getenv "NO_COLOR" or "") == "" and os.getenv "TERM" ~= "dumb"
  return function(style, text)
    text = output.printable(text)
    return coloured and colours[style] and ("\27[%dm%s\27[0m"):format(colours[style], text) or text
  end
end

---@generic T
---@param items T[]
---@param most integer
---@param show fun(item: T)
local function show_some(items, most, show)
  for index, item in ipairs(items) do
    if index > most then
      return output.line(("  ... and %d more (--verbose)"):format(#items - most))
    end
    show(item)
  end
end

---@param finding cudacompat.Finding
---@param paint fun(style: string, text: string): string
---@return string
local function headline(finding, paint)
  return ("%s: %s [%s]"):format(
    paint(finding.severity, finding.severity),
    output.printable(finding.summary),
    finding.code
  )
end

---@param finding cudacompat.Finding
---@param paint fun(style: string, text: string): string
---@param most table<string, number>
local function show_in_full(finding, paint, most)
  output.line ""
  output.line(headline(finding, paint))
  show_some(finding.evidence, most.evidence, function(line)
    output.line("  " .. output.printable(line))
  end)
  if finding.step then
    output.line(paint("strong", "First") .. ": the log does not decide it. On that machine, this does:")
    output.line("    " .. paint("strong", finding.step))
  end
  show_some(finding.fixes, most.fixes, function(fix)
    local label = fix ~= finding.fixes[1] and "Or" or fix.confirmed and "Fix" or "Try"
    local doubt = fix.confirmed and "" or " (not confirmed)"
    output.line(("%s: %s%s"):format(paint("strong", label), output.printable(fix.summary), doubt))
    for line in (fix.diff or ""):gmatch "([^\r\n]*)\r?\n" do
      output.line(
        "    " .. paint(line:find "^%+" and "ok" or line:find "^%-" and "error" or "", output.printable(line))
      )
    end
    if fix.command then
      output.line("    " .. paint("strong", fix.command))
    end
    if fix.cmd and fix.cmd ~= fix.command then
      output.line "  That is for PowerShell. In cmd:"
      output.line("    " .. paint("strong", fix.cmd))
    end
  end)
end

---A framework has its line in the stack, and the files of `inspect` have theirs.
---@param report cudacompat.Report|cudacompat.InspectReport
---@return cudacompat.SubjectPart[] parts the others, with the sound ones last
function reports.other_parts(report)
  local lists_frameworks = lists.any(report.stack, function(layer)
    return layer.layer == "framework"
  end)
  local others = lists.filter(not report.files and report.parts, function(part)
    return not (lists_frameworks and catalogue.module(part.name))
  end)
  return lists.ranked(others, function(part)
    return part.status == "broken" and 0 or part.status == "ok" and 2 or 1
  end)
end

---@param report cudacompat.NodesReport
---@return string[][] rows
function reports.node_table(report)
  return lists.join(
    { { "Nodes", "Hardware", "Verdict" } },
    lists.map(report.nodes, function(kind)
      return { kind.nodes, kind.label, kind.verdict .. (kind.code and (" (%s)"):format(kind.code) or "") }
    end)
  )
end

---@param report cudacompat.NodesReport
---@return string[] lines on what it needs, and on how to ask Slurm for that
function reports.closing_lines(report)
  return lists.present(
    report.ways and report.ways[2] and ("That is by way of %s."):format(report.ways[1].name),
    report.needs and ("Needs: %s."):format(report.needs.summary),
    report.constraint and "Submit with: --constraint=" .. shell.quote(report.constraint),
    report.exclude and "Submit with: --exclude=" .. shell.quote(report.exclude)
  )
end

---@param report cudacompat.Report|cudacompat.NodesReport
---@param paint fun(style: string, text: string): string
---@param is_verbose boolean?
local function show_lines(report, paint, is_verbose)
  local function show_line(title, status, text)
    local mark = ("%-8s"):format(status == "none" and "-" or status)
    output.line(("%-9s %s %s"):format(title, paint(status, mark), output.printable(text)))
  end
  for _, layer in ipairs(report.stack) do
    show_line(layer_names[layer.layer], layer.status, layer.summary)
  end
  local parts = reports.other_parts(report)
  show_some(parts, is_verbose and math.huge or MOST.parts, function(part)
    show_line("Part", part.status, part.name .. (part.version and " " .. part.version or ""))
  end)
  if report.stack[1] or parts[1] then
    output.line ""
  end
  show_some(
    report.ways and report.ways[2] and report.ways or {},
    is_verbose and math.huge or MOST.parts,
    function(way)
      show_line("Way", way.verdict, way.name .. (way.code and (" (%s)"):format(way.code) or ""))
    end
  )
  if report.ways and report.ways[2] then
    output.line ""
  end
  if report.nodes then
    output.table(reports.node_table(report --[[@as cudacompat.NodesReport]]))
    output.line ""
  end
  output.line("Verdict: " .. paint(report.verdict, report.verdict))
  for _, line in
    ipairs(reports.closing_lines(report --[[@as cudacompat.NodesReport]]))
  do
    output.line(output.printable(line))
  end
end

---@param report cudacompat.Report
---@param options { json?: boolean, verbose?: boolean }
---@return integer status
function reports.show(report, options)
  if options.json then
    output.json(report)
    return output.statuses[report.verdict]
  end
  local paint = painter()
  show_lines(report, paint, options.verbose)

  local others = {}
  for index, finding in ipairs(report.findings) do
    if options.verbose or index == 1 then
      show_in_full(finding, paint, options.verbose and { evidence = math.huge, fixes = math.huge } or MOST)
    else
      others[#others + 1] = finding
    end
  end
  if others[1] then
    output.line "\nAlso (--verbose gives their evidence and fixes):"
    show_some(others, MOST.others, function(finding)
      output.line("  " .. headline(finding, paint))
    end)
  end
  return output.statuses[report.verdict]
end

return reports
