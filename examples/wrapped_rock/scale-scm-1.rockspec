rockspec_format = "3.0"
package = "scale"
version = "scm-1"
source = { url = "git+file:///path/to/scale" }
description = { summary = "A library with CUDA code, which CMake builds", license = "MIT" }
build_dependencies = { "luarocks-build-cuda" }
external_dependencies = {}

build = {
  type = "cuda",
  cuda = { wrap = "cmake", min_capability = "8.0" },
  variables = { LIBDIR = "$(LIBDIR)" },
}
