-- torch for R. Its installer picks the build for the toolkit's exact release; one build of each version also
-- comes with CUDA inside. Sources: its R/install.R and installation guide at each release.
local facts = require "cudacompat.model.facts"
local lists = require "cudacompat.base.lists"
local maps = require "cudacompat.base.maps"
local pytorch = require "cudacompat.frameworks.known.pytorch"
local release_records = require "cudacompat.frameworks.release_records"

-- Its releases, their libtorch, their builds, and the one that is also bundled.
-- stylua: ignore
local rows = {
  { "0.2.1",  "1.7",  "cu92 cu101 cu102 cu110" },
  { "0.4.0",  "1.8",  "cu102 cu111" },
  { "0.6.1",  "1.9",  "cu102 cu111" },
  { "0.7.2",  "1.10", "cu102 cu111 cu113" },
  { "0.8.1",  "1.11", "cu102 cu113" },
  { "0.9.1",  "1.12", "cu102 cu113 cu116" },
  { "0.10.0", "1.13", "cu116 cu117", "cu117" },
  { "0.11.0", "1.13", "cu116 cu117", "cu117" },
  { "0.12.0", "2.0",  "cu117 cu118", "cu117" },
  { "0.13.0", "2.0",  "cu117 cu118", "cu118" },
  { "0.14.2", "2.5",  "cu118 cu124", "cu118" },
  { "0.15.1", "2.5",  "cu118 cu124", "cu124" },
  { "0.16.3", "2.7",  "cu126 cu128", "cu128" },
  { "0.17.0", "2.8",  "cu126 cu128 cu129", "cu128" },
}

local releases = lists.map(rows, function(row)
  local builds = lists.filter_map(release_records.builds_of(pytorch, row[2]), function(build)
    return lists.position(lists.words(row[3]), build.build)
      and maps.merged(build, { accepts = build.cuda, runtime = build.build == row[4] and "optional" or nil })
  end)
  return { row[1], builds = builds }
end)

---@param site cudacompat.PackageFolder
---@return cudacompat.Detection?
local function detect(site)
  local version = ("\n" .. site:text "torch/DESCRIPTION"):match "\nVersion:%s*(%S+)"
  if not version then
    return nil
  end
  local home = site:folder_in "TORCH_HOME"
  if not home or not site:file(home .. "/build-version") then
    home = site.path .. "/torch"
  end
  local libtorch = site:text(home .. "/build-version"):match "%S+" -- none until its installer has run
  return {
    path = libtorch and home,
    version = version,
    build = libtorch and (libtorch:match "%+(cu%d+)" or "cpu"),
    kernels = site:file(home .. "/lib/libtorch_cuda_cu.so", home .. "/lib/libtorch_cuda.so"),
    links_from = site:file(home .. "/lib/libtorch_cuda_cpp.so"),
  }
end

---@param listed string the CUDA releases that its installer names
---@return string? version the newest that has no build beyond them
local function version_with(listed)
  local version
  for _, release in ipairs(releases) do
    local has_other = lists.any(release.builds --[[@as cudacompat.FrameworkBuild[] ]], function(build)
      return not listed:find(build.cuda, 1, true)
    end)
    version = not has_other and release[1] or version
  end
  return version
end

---@param hit cudacompat.Hit
---@param notes cudacompat.Notes
---@return cudacompat.Symptom
local function refuses_toolkit(hit, notes)
  local toolkit = hit.after:match "^[%d.]+"
    or hit.before:match "cuda([%d.]+)$"
    or hit.before:match "the([%d.]+)$"
  notes.toolkit = facts.leading_version(toolkit) or notes.toolkit
  local listed = hit.after:match "supportedversionsare:([%d.and,]+)" or ""
  notes:add_framework("r-torch", { version = version_with(listed) })
  return {
    causes = "framework-no-build",
    summary = "R torch has no build for the toolkit that its installer found. The driver can stay.",
  }
end

---@type cudacompat.MessageRow[]
local messages = {
  {
    function(hit, notes)
      return (
        hit.after:find "currentlysupportedversionsare"
        or hit.before:find "install_torch"
        or hit.before:find "check_supported_version"
      ) and refuses_toolkit(hit, notes)
    end,
    "Unsupported CUDA version",
  },
  { refuses_toolkit, "detected but torch only supports", "installation type is currently unsupported" },
  {
    function(hit)
      return hit.after:find "^https?://[^']-libtorch/cu%d" and "framework-no-build"
    end,
    "cannot open URL",
  },
  {
    function(hit)
      return hit.before:find "lantern"
        and {
          causes = "framework-no-build",
          summary = "R torch chose its build by the toolkit, and there is none for that release. The driver can stay.",
        }
    end,
    "HTTP status was '404 Not Found'",
  },
  {
    {
      causes = "library-missing framework-no-build",
      vague = true,
      summary = "R torch's libraries are not installed, or one that they need does not load.",
      fixes = {
        {
          summary = "Run torch::install_torch(reinstall = TRUE), restart R, and read what it says on loading.",
          cost = "package",
        },
      },
    },
    "Lantern is not loaded",
    "torch failed to start, restart your R session",
  },
}

---@type cudacompat.FrameworkModule
return {
  title = "R torch",
  rank = 6,
  aliases = { "rtorch" },
  runtime = "toolkit",
  language = "r",
  oldest = "0.2.1",
  releases = releases,
  install = function(version, row)
    if row.runtime == "optional" then
      local repository = ("https://torch-cdn.mlverse.org/packages/%s/%s/"):format(row.build, version)
      return ('options(timeout = 3600); install.packages("torch", repos = c("%s", "https://cloud.r-project.org"))'):format(
        repository
      )
    end
    return ('remotes::install_version("torch", "%s"); Sys.setenv(CUDA = "%s"); torch::install_torch(reinstall = TRUE)'):format(
      version,
      row.cuda
    )
  end,
  detect = detect,
  settings = {
    component = "cudart",
    variables = function(case)
      return maps.merged(
        case:library_path(),
        { CUDA = facts.release(case.toolkit.version), CUDA_HOME = case.root }
      )
    end,
  },
  messages = messages,
  build_follows_toolkit = true,
  compiles = "some",
  arm_from = false,
}
