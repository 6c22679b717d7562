-- The source runs on every Lua from 5.1 up. stylua decides the length of a line.
std = "min"
max_line_length = false
exclude_files = { "build/", "kit/" }

files["spec"] = { std = "max+busted" }
files["**/examples"] = { std = "lua54" }
files["**/examples/policies"] = { read_globals = { "cuda" } }
files["**/examples/hosts"] = {
  globals = { "slurm_job_submit", "slurm_job_modify", "slurm_cli_setup_defaults", "slurm_cli_pre_submit", "slurm_cli_post_submit" },
  read_globals = { "sandbox_registration", "cudacompat_settings", "myModuleVersion", "setenv" },
}
files["types"] = { unused_args = false }
