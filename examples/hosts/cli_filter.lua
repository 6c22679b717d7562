package.path = package.path:gsub("%./%?%.lua;", "") -- Lua 5.1 looks in the current folder first
local cuda = require("cudacompat.hosts.slurm_cli").new()

slurm_cli_setup_defaults = cuda.setup_defaults
slurm_cli_pre_submit = cuda.pre_submit
slurm_cli_post_submit = cuda.post_submit
