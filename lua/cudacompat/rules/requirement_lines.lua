-- What there is to say of a requirements file's own lines. The frameworks that it installs have the usual rules.
local frameworks = require "cudacompat.frameworks"
local lists = require "cudacompat.base.lists"

local MOST_QUOTED = 20
local AFTERWARDS = "`cudacompat doctor --env` on an install of it would decide it."
local LOCK = "A lock file would decide it, as from `uv pip compile` or `uv export`."

-- By the kind of remark: the code, the severity and the verdict; the summary; what would decide it.
-- stylua: ignore
local findings = {
  companion =     { "package-mismatch", "error", nil, "$package does not go with $framework $version." },
  unpinned_companion = { "package-mismatch", "error", nil, "For $package pip takes the newest release, which does not go with $framework $version." },
  overlap =       { "package-damaged", "warning", "unknown", "These packages of $framework write the same files, and the one that is installed last wins.", "Keep only the one for the GPU." },
  part =          { "framework-unknown", "warning", "unknown", "$lines cannot be judged, since $framework pins NVIDIA's wheels itself, and pip refuses a pin that differs.", LOCK },
  sharing =       { "framework-unknown", "warning", "unknown", "These frameworks each require versions of NVIDIA's wheels, and those may conflict.", LOCK },
  python =        { "framework-no-build", "error", nil, "$package has no wheel for this Python in the release that goes with $framework $version." },
  contradiction = { "package-mismatch", "error", nil, "No version of $framework meets all of these lines." },
  invalid =       { "framework-unknown", "warning", "unknown", "$lines cannot be read as a requirement, and pip would refuse the file." },
  file =          { "framework-unknown", "warning", "unknown", "$lines cannot be judged, since a file is not fetched from a URL.", "Give a copy of that file with another -r." },
  marker =        { "framework-unknown", "warning", "unknown", "$lines cannot be judged, since the marker needs a fact that was not given.", "The version of Python, given with --python, may decide it." },
  package =       { "framework-unknown", "warning", "unknown", "$lines cannot be judged, since cudacompat's tables do not have that GPU package.", "`cudacompat inspect` on its wheel would decide it." },
  elsewhere =     { "framework-unknown", "warning", "unknown", "$lines cannot be judged, since that build of $framework is not one of its releases.", AFTERWARDS },
  crowded =       { "framework-unknown", "warning", "unknown", "$lines cannot be judged, since so many different lines on $framework are over the limit.", LOCK },
  undecided =     { "framework-unknown", "warning", "unknown", "$framework is not pinned, and other GPU packages may decide its version.", LOCK },
  location =      { "framework-unknown", "info", nil, "$lines cannot be judged, since what a folder or a URL requires is not read." },
  newest =        { "framework-builds", "info", nil, "$framework is not pinned. It is judged at $version, the newest that fits and is in cudacompat's tables." },
  none =          { "no-gpu-code", "info", "unknown", "The requirements name no GPU package. What they require in turn was not examined.", LOCK },
}

---@param remark cudacompat.RequirementRemark
---@return cudacompat.Draft
local function draft_for(remark)
  local row, first = findings[remark.kind], remark.lines[1]
  local quoted = lists.map(lists.first(remark.lines, MOST_QUOTED), function(line)
    return ("%s: %s"):format(line.place, line.text)
  end)
  local values = {
    lines = first and (remark.lines[2] and ("%d lines"):format(#remark.lines) or ("`%s`"):format(first.text)),
    package = first and first.text,
    framework = remark.framework and frameworks.module(remark.framework).title,
    version = remark.version,
  }
  return {
    code = row[1],
    severity = row[2],
    verdict = row[3],
    subject = remark.kind .. " " .. (first and first.place or ""),
    layer = "framework",
    parts = remark.framework and { remark.framework },
    summary = row[4]:gsub("%$(%l+)", values),
    evidence = lists.join(quoted, { row[5] }),
    fixes = function()
      return {
        remark.wanted and { summary = ("Change that line to %s."):format(remark.wanted), cost = "package" },
      }
    end,
  }
end

---@type cudacompat.Rule
local function lines(_, found, question)
  for _, remark in ipairs(question.remarks) do
    found(draft_for(remark))
  end
end

return { lines = lines }
