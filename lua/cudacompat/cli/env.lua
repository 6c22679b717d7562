local common = require "cudacompat.cli.common"
local core = require "cudacompat.base.core"
local cuda = require "cudacompat"
local env = require "cudacompat.toolchain.env"
local output = require "cudacompat.cli.output"
local shell = require "cudacompat.base.shell"

---@param parser any
---@param default string
local function declare_choice(parser, default)
  parser:option("--for", ("The tool or framework (%s)."):format(default)):target("tool"):choices(env.tools)
  common.declare_places(parser)
  common.declare_policy(parser)
  common.declare_gpus(parser)
  parser
    :option("--framework", "Such as pytorch=2.8.0+cu128; by default the one that is installed.")
    :argname("F")
    :count "*"
end

---@type cudacompat.Command
return {
  declare_choice = declare_choice,

  declare = function(parser)
    declare_choice(parser, "nvcc")
    parser
      :option(
        "--shell",
        "Whose syntax to print (sh; on Windows, powershell). That of cmd is for a batch file."
      )
      :choices { "sh", "bash", "zsh", "fish", "powershell", "pwsh", "cmd" }
  end,

  run = function(options)
    local variables, notes, code = cuda.env(common.passed(options, "shell"))
    if not variables then
      return output.failure(notes --[[@as string]], code, options.json)
    end
    for _, note in
      ipairs(notes --[[@as string[] ]])
    do
      output.note(note)
    end
    if options.json then
      output.json(variables, "env")
    else
      local dialects = { fish = "fish", powershell = "powershell", pwsh = "powershell", cmd = "batch" }
      local name = options.shell or core.os == "windows" and "powershell"
      local text = shell.settings(variables, dialects[name], "\n")
      if name == "cmd" and text:find "[\128-\255]" then
        output.line "chcp 65001 >nul" -- or cmd reads the lines below in its old code page
      end
      output.line(text)
    end
    return 0
  end,
}
