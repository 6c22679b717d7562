-- What a statement probably means, where no exact phrase is known for it. Structure decides first: who asked, and who
-- owns what is missing. Then the things and what is said of them.
local catalogue = require "cudacompat.frameworks.catalogue"
local compiler_errors = require "cudacompat.explain.compiler_errors"
local lists = require "cudacompat.base.lists"
local loader_errors = require "cudacompat.explain.loader_errors"
local meanings = require "cudacompat.explain.meanings"
local statements = require "cudacompat.explain.statements"

local guesses = {}

local ELSEWHERE = "not-cuda"

---@param text string
---@param patterns string[]
---@return boolean
local function has_any(text, patterns)
  return lists.any(patterns, function(pattern)
    return text:find(pattern)
  end)
end

-- stylua: ignore
local owners = {
  cuda = { "/cuda[^/]*/.*include/", "/targets/[^/]*/include/", "/crt/", "/thrust/", "/cub/", "/cuda/std/", "/cuda_[%w_]*%.h" },
  system = { "^%A*/usr/include/", " /usr/include/", "/include/c%+%+/", "/lib/gcc/", "/sysroot/", "/vc/tools/msvc/", "/windows kits/", "/vc/include/" },
  framework = { "/site%-packages/[%w_]+/include/", "/libtorch/include/" },
}
local system_libraries = {
  "^libc%.",
  "^libm%.",
  "^libstdc%+%+",
  "^libgomp",
  "^libiomp",
  "^libomp",
  "^libz%.",
  "^vcruntime",
  "^msvc[pr]",
  "^vcomp",
  "^zlib",
  "^libpython",
  "^libnuma",
  "^libibverbs",
}
local beyond_the_toolkit = {
  "nvinfer",
  "nvonnx",
  "nvcaffeparser",
  "nvparsers",
  "nvshmem",
  "optix",
  "^cutlass/",
  "^cute/",
  "^helper_cuda",
  "nvcuvid%.h",
  "cusparselt",
  "nvtoolsext",
}
local beside_the_driver = { "nvcuvid", "nvidia%-encode", "nvencodeapi", "nvoptix" }
local cuda_names = {
  "^cuda%l",
  "^cuda_",
  "^cu_",
  "^cu[cdfglmst]%l+",
  "^cublas",
  "^cuevent",
  "^cuinit",
  "^curand",
  "^__nv_",
  "^nv%l+",
  "^nccl",
  "^thrust",
  "^cub$",
  "^__%l+_sync$",
  "^__shfl",
  "^__h%l+2?$",
}

local recent_standard_headers =
  lists.words "filesystem optional variant string_view span concepts charconv bit"
local basic_headers =
  lists.words "cassert cstddef cstdint assert.h corecrt.h crtdefs.h stddef.h stdio.h stdlib.h"

---@param header string
---@return string causes
local function of_header(header)
  if has_any(header, { "^thc/", "^aten/", "^torch/", "^c10/" }) then
    return "compile-failed/framework"
  elseif lists.position(recent_standard_headers, header) then
    return "host-compiler-unsupported"
  end
  if lists.position(basic_headers, header) then -- the compiler runs outside its own environment
    return "prerequisite-missing host-compiler-missing"
  end
  local is_of_cuda = compiler_errors.is_cuda_header(header)
    or loader_errors.component_of(header:match "[^/]*$")
    or has_any(header, beyond_the_toolkit)
    or header:find "cuda"
  return is_of_cuda and "toolkit-incomplete" or ELSEWHERE
end

---@param statement cudacompat.Statement
---@return string causes
local function of_linker(statement)
  local symbol = statement.wanted or ""
  if has_any(symbol, cuda_names) then -- a header did declare it
    return "library-missing/unlinked toolkit-ambiguous compile-failed/release"
  elseif has_any(symbol, { "@glibc", "@cxxabi" }) then
    return "host-compiler-unsupported prerequisite-missing"
  end
  local is_of_cxx = has_any(symbol, { "c10::", "^at::", "^torch::", "__cxx11", "std::string" })
  return is_of_cxx and "abi-mismatch" or ELSEWHERE
end

---@param statement cudacompat.Statement
---@return string? causes
local function of_diagnostic(statement)
  local file, text, header = statement.file or "", statement.text, statement.wanted
  local name = text:match "[\"'`]([%w_:]+)[\"']" or ""
  if statement.things.prerequisite then
    return "prerequisite-missing"
  elseif header then
    return of_header(header)
  elseif statement.things.dialect then
    return "compile-failed/standard"
  elseif text:find "^#%s*error" or text:find "static assertion failed" then
    return nil -- its author's own words
  elseif
    has_any(file, owners.cuda) or compiler_errors.is_cuda_header(file:match "/include/([^/]*)$" or "")
  then
    local lacks_name =
      has_any(text, { "undefined", "not declared", "no member", "already", "redefin", "not been declared" })
    return lacks_name and "headers-mixed host-compiler-unsupported"
      or "host-compiler-unsupported toolchain-known-bad headers-mixed"
  elseif statement.is_device_code and file:find "/usr/include/" and not file:find "/c%+%+/" then -- glibc's
    return "toolchain-known-bad host-compiler-unsupported"
  elseif has_any(file, owners.system) then
    return statement.is_device_code and "host-compiler-unsupported toolchain-known-bad" or ELSEWHERE
  elseif has_any(file, owners.framework) then
    return "toolchain-known-bad host-compiler-unsupported toolkit-framework-mismatch"
  elseif text:find "more than one .*matches" and statement.quote:find "operator" then
    return "compile-failed/half"
  elseif name:find "^atomic" and text:find "no instance" then
    return "gpu-lacks-feature/build"
  elseif has_any(name, cuda_names) or text:find 'namespace "cub"' or text:find 'namespace "thrust"' then
    return "compile-failed/release"
  elseif
    name:find "^at::"
    or name:find "^c10::"
    or name:find "^at_"
    or text:find "deprecatedtypeproperties"
  then
    return "compile-failed/framework"
  end
  return ELSEWHERE
end

---@param statement cudacompat.Statement
---@param notes cudacompat.Notes
---@return string causes
local function of_loader(statement, notes)
  local wanted = statement.wanted or ""
  local component, by_gpu_package =
    loader_errors.component_of(wanted), notes.gpu_package or statement.things.cuda or wanted:find "cuda"
  if component and component.kind == "driver" then
    return statement.fault == "symbol" and "driver-too-old/call" or "driver-missing"
  elseif has_any(wanted, beside_the_driver) then
    return "driver-missing container-misconfigured"
  elseif component or has_any(wanted, beyond_the_toolkit) then
    return statement.fault == "symbol" and "library-shadowed" or "library-missing"
  elseif catalogue.framework_linked_by(wanted) and statement.fault ~= "damaged" then
    return "abi-mismatch package-damaged"
  elseif statement.fault == "symbol" and (wanted:find "@" or wanted:find "^_%l*$") then -- C++, or a package's extension
    return "abi-mismatch package-mismatch"
  elseif not by_gpu_package then
    return ELSEWHERE
  elseif statement.fault == "damaged" then
    return "package-damaged"
  elseif has_any(wanted, system_libraries) or statement.things.prerequisite then
    return "prerequisite-missing"
  elseif statement.fault == "symbol" then
    return "abi-mismatch package-mismatch"
  elseif has_any(wanted, { "cuda", "tensorrt" }) or not wanted:find "%.so" and not wanted:find "%.dll" then -- Windows names only the asker
    return "library-missing abi-mismatch prerequisite-missing"
  end
  return wanted:find "%.dll" and "prerequisite-missing library-missing" or ELSEWHERE
end

---@param statement cudacompat.Statement
---@param rows string[][]
---@return string? causes
local function of_words(statement, rows)
  local row = lists.find(rows, function(row)
    local lacks_thing = lists.any(lists.words(row[1]), function(thing)
      return not statement.things[thing]
    end)
    local is_said = row[2] == ""
      or lists.any(lists.words(row[2]), function(saying)
        return statement.said[saying]
      end)
    return is_said and not lacks_thing
  end)
  return row and row[3]
end

---@param statement cudacompat.Statement
---@return string? version that it asks for
local function bound_in(statement)
  local text = statement.text
  return text:match ">=? ?v?(%d+%.%d+)"
    or text:match "(%d+%.%d+)%)? %a+ [nlhag][eaibr][wtgoe][ehva]"
    or text:match "at least %D-(%d+%.%d+)"
    or text:match "minimum %D-(%d+%.%d+)"
end

local fixes_with_bound = {
  ["project-rejects-toolkit"] = "Build with CUDA %s or later, or use an older release of the project.",
  ["driver-too-old"] = "Upgrade the driver to one for %s or later, or use an older build of the program.",
  ["build-tool-too-old"] = "Install version %s or later of the build tool; pip and conda have CMake.",
  ["gpu-lacks-feature"] = "Switch that feature off, as by using float16, or run it on a GPU of capability %s or later.",
}

local by_occasion = {
  UNAVAILABLE = {
    building = "no-toolkit framework-cpu-only",
    running = "framework-cpu-only driver-missing gpus-hidden no-gpu",
  },
  TARGET = { building = "arch-list-invalid gpus-hidden", running = "no-kernel-image" },
}

local ordinary_errors =
  lists.words "keyerror indexerror typeerror nameerror attributeerror filenotfounderror permissionerror syntaxerror zerodivisionerror modulenotfounderror"

---@param statement cudacompat.Statement
---@param notes cudacompat.Notes
---@return string? causes
local function causes_of(statement, notes)
  local causes
  if statement.form == "diagnostic" then
    causes = of_diagnostic(statement)
  elseif statement.form == "loader" then
    causes = of_loader(statement, notes)
  elseif statement.form == "linker" then
    causes = of_linker(statement)
  end
  local is_about_gpus = notes.gpu_package or notes.mentions_cuda
  local module, attribute = statement.text:match "module '([%w_.]+)' has no attribute '([%w_]+)'"
  if statement.text:find "could not open requirements file" then
    return ELSEWHERE
  elseif statement.things.network and not statement.things.nccl then
    return ELSEWHERE
  elseif module and has_any(attribute, { "gpu.", "cuda." }) then
    return "framework-cpu-only/program"
  elseif module and catalogue.name_of(module:match "^[^.]*") and module:find "%." then -- between a framework's own parts
    return "package-mismatch"
  elseif statement.text:find "no module named '?triton%." then
    return "package-mismatch"
  elseif statement.text:find "'nonetype' and 'str'" and notes.inside_gpu_code and notes.building then -- CUDA_HOME + "/bin"
    return "no-toolkit"
  elseif lists.position(ordinary_errors, statement.kind) or statement.text:find "no module named" then
    return ELSEWHERE
  elseif statement.things.driver and not is_about_gpus and not statement.text:find "cu[di]" then -- a database has drivers too
    return causes
  end
  causes = causes or of_words(statement, meanings.of_cuda) or of_words(statement, meanings.beside_cuda)
  if by_occasion[causes] then
    return by_occasion[causes][notes.building and "building" or "running"]
  end
  local is_plain_failure = statement.form == "exception"
    and not next(statement.things)
    and not has_any(statement.text, { "cuda", "gpu", "kernel" })
    and not notes.inside_gpu_code
  return causes or is_plain_failure and ELSEWHERE or nil
end

---@param line cudacompat.LogLine
---@param notes cudacompat.Notes gets the GPUs that the line names
---@return cudacompat.Symptom?
function guesses.of(line, notes)
  local statement = statements.read(line)
  local causes = statement.tone ~= "source" and causes_of(statement, notes)
  if not causes then
    return nil
  end
  local needs_no_name = statement.things.toolkit or statement.things.cuda
  if statement.tone == "plain" and line.text:find "^%-%- " and needs_no_name then
    statement.tone = "warning" -- CMake reports so on what is optional
  end
  local first, bound = causes:match "%S+", bound_in(statement)
  local fix = bound and fixes_with_bound[first]
  local component = first == "library-missing" and statement.library
  return {
    causes = causes,
    guessed = true,
    aside = statement.tone == "warning",
    form = statement.form,
    tone = statement.tone,
    quote = statement.quote,
    count = 1,
    needs = { cuda = first == "project-rejects-toolkit" and bound and ">=" .. bound or nil },
    fixes = fix and { { summary = fix:format(bound), cost = "version" } }
      or component and {
        {
          summary = ("Install %s for the CUDA that the program was built with; this looks for a copy."):format(
            component.name
          ),
          steps = { { "cudacompat", "find", component.name, "--all" } },
          cost = "package",
        },
      }
      or nil,
  }
end

---An exact phrase knows better, unless all it says is that a call or a compile failed.
---@param line cudacompat.LogLine
---@return boolean
local function is_known(line)
  local causes = line.symptom and line.symptom.causes
  return causes ~= nil and not causes:find "^cuda%-call%-failed" and causes ~= "compile-failed"
end

---The one guess that best accounts for the log: an error before a warning, the stack before the rest, the first
---before its consequences.
---@param lines cudacompat.LogLine[]
---@param notes cudacompat.Notes
---@return cudacompat.Symptom? about_stack
---@return cudacompat.Symptom? elsewhere the last error that lies outside it
function guesses.best(lines, notes)
  local about_stack, elsewhere = {}, nil
  for index, line in ipairs(lines) do
    local guess, after = not is_known(line) and guesses.of(line, notes), lines[index + 1]
    if guess and after and is_known(after) and guess.quote:find(after.text:match "%S.*" or "", 1, true) then
      guess = nil -- the statement goes on into that line
    end
    if guess and guess.causes == ELSEWHERE then
      elsewhere = not guess.aside and guess or elsewhere
    elseif guess then
      about_stack[#about_stack + 1] = guess
    end
  end
  local ranks = { error = 0, plain = 2, warning = 4 }
  return lists.ranked(about_stack, function(guess)
    local has_many_causes = #lists.words(guess.causes) > 2 and guess.form ~= "diagnostic"
    -- A compiler's own error says more than a build tool's account of it.
    return ranks[guess.tone] + (has_many_causes and 5 or 0) + (guess.form == "diagnostic" and 0 or 1)
  end)[1],
    elsewhere
end

return guesses
