rockspec_format = "3.0"
package = "cudacompat"
version = "scm-1"

-- `luarocks make` in a checkout does not read this. To build or pack from a clone, put its git URL here.
source = { url = "git+file:///path/to/cudacompat" }

description = {
  summary = "Says whether a GPU, driver and CUDA toolkit work together, why not, and the smallest fix",
  license = "MIT",
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.1, < 5.6", "argparse >= 0.7", "dkjson >= 2.5" }

-- CUDA is opened at run time, so it is no dependency.
external_dependencies = { XXHASH = { header = "xxhash.h" } }

build = {
  type = "cmake",
  variables = {
    CMAKE_C_FLAGS = "$(CFLAGS)",
    CMAKE_PREFIX_PATH = "$(XXHASH_DIR)",
    LUA = "$(LUA)",
    LUA_INCDIR = "$(LUA_INCDIR)",
    LIBDIR = "$(LIBDIR)",
    LUADIR = "$(LUADIR)",
    BINDIR = "$(BINDIR)",
    SCRIPTS_DIR = "$(SCRIPTS_DIR)",
  },
  copy_directories = { "docs" },
}

-- LuaRocks' wrapper would look for a module in the current folder before the command starts.
deploy = { wrap_bin_scripts = false }
