/* Where installs keep their files on Linux, and what their libraries' names say. */
#include "base/text.h"
#include "base/version.h"
#include "discover/paths.h"
#include "discover/system.h"
#include "platform/machine.h"

#define TOOLKIT_BIN "bin nvvm/bin"
#define TOOLKIT_LIB "lib64 lib " IN_HOST_TARGETS("lib") " nvvm/lib64 extras/CUPTI/lib64"
#define TOOLKIT_INCLUDE "include " IN_HOST_TARGETS("include") " nvvm/include extras/CUPTI/include"
#define TOOLKIT_FOLDERS .bin = TOOLKIT_BIN, .include = TOOLKIT_INCLUDE, .bitcode = "nvvm/libdevice"
#define HPC_MATH(folder) " ../../math_libs/%/" folder "|../../math_libs/" folder
#define HPC_COMM(folder) " ../../comm_libs/%/*/" folder
#define WHEEL_RECORDS(site) site "/nvidia_*.dist-info " site "/cutensor*.dist-info"
#define BESIDE_CU13(folder)                                                                        \
  " ../cudnn/" folder " ../nccl/" folder " ../nvshmem/" folder " ../cusparselt/" folder            \
  " ../*mp/%/" folder
#define SPLIT_WHEELS(folder)                                                                       \
  "cuda_*/" folder " cu[a-z]*/" folder " n*/" folder " cu12/" folder " *mp/cu12/" folder

/* clang-format off */
const struct layout layouts[] = {
  /* Folders that people name, or that PATH leads to, and that are part of another root. */
  {.shape = "*/targets/*-linux", .roots = "../.."},
  {.shape = "*/lib/cuda", .markers = "../nvidia-cuda-toolkit", .roots = "../.."},
  {.shape = "*/lib/nvidia-cuda-toolkit", .roots = "../.."},
  {.shape = "*/nvidia/cuda_*", .markers = "../../nvidia_*.dist-info", .roots = ".."},
  {.shape = "*/nvidia/[cn]*[a-z]", .markers = "../../nvidia_*.dist-info", .roots = ".. ../cu1[3-9]"},
  {.shape = "*/compilers", .markers = "../cuda/[0-9]*", .roots = "../cuda/[0-9]*"},
  {.shape = "*/cuda", .markers = "../compilers", .roots = "[0-9]*"},
  {.shape = "*/math_libs/[0-9]*", .markers = "../../cuda/%", .roots = "../../cuda/%"},
  {.shape = "*/Linux_*/*", .markers = "compilers", .roots = "cuda/[0-9]*"},

  /* cudatoolkit is flat in lib; NVIDIA's 11.x channel adds nvvm; from 12 the files are under
     targets. One environment can mix all three. */
  {"conda", "conda", .markers = "conda-meta", .packages = "conda-meta/*.json",
   .bin = TOOLKIT_BIN, .lib = "lib " IN_HOST_TARGETS("lib") " nvvm/lib64 lib64",
   .include = IN_HOST_TARGETS("include") " include nvvm/include", .bitcode = "nvvm/libdevice lib"},

  {"wheels", "wheel", .shape = "*/nvidia/cu1[3-9]", .packages = WHEEL_RECORDS("../.."), .first_cuda = 13,
   .bin = TOOLKIT_BIN, .lib = "lib nvvm/lib64" BESIDE_CU13("lib"),
   .include = "include" BESIDE_CU13("include"), .bitcode = "nvvm/libdevice"},
  {"wheels", "wheel", .shape = "*/nvidia", .markers = "__init__.py cuda_*/lib ../nvidia_*.dist-info",
   .packages = WHEEL_RECORDS(".."), .last_cuda = 12,
   .bin = "cuda_*/bin cuda_nvcc/nvvm/bin", .lib = SPLIT_WHEELS("lib") " cuda_nvcc/nvvm/lib64",
   .include = "cuda_runtime/include " SPLIT_WHEELS("include") " cuda_nvcc/nvvm/include",
   .bitcode = "cuda_nvcc/nvvm/libdevice"},
  {"wheels", "wheel", .shape = "*/cutensor", .markers = "../cutensor*.dist-info",
   .packages = WHEEL_RECORDS(".."), .lib = "lib", .include = "include"},
  {"wheels", "wheel", .shape = "*/cusparselt", .markers = "../nvidia_cusparselt*.dist-info",
   .packages = WHEEL_RECORDS(".."), .lib = "lib", .include = "include"},

  {"torch", "bundled", .shape = "*/torch", .lib = "lib lib64"},
  {"libtorch", "bundled", .markers = "lib/libtorch.so lib/libc10.so", .lib = "lib"},
  {"auditwheel", "bundled", .shape = "*.libs", .lib = "."},
  {"cupy", "bundled", .shape = "*/.cupy/cuda_lib/*", .lib = "lib lib64 lib/*", .include = "include"},
  {"bazel", "bundled", .shape = "*.runfiles", .bin = "cuda_*/bin cuda_*/nvvm/bin",
   .lib = "cuda_*/lib nvidia_*/lib cuda_*/nvvm/lib64", .include = "cuda_*/include",
   .bitcode = "cuda_*/nvvm/libdevice"},

  {"hpc-sdk", "hpc-sdk", .shape = "*/cuda/[0-9]*", .markers = "../../compilers ../../math_libs",
   .packages = "version.json", .bin = TOOLKIT_BIN, .bitcode = "nvvm/libdevice",
   .lib = TOOLKIT_LIB HPC_MATH("lib64") HPC_COMM("lib"),
   .include = TOOLKIT_INCLUDE HPC_MATH("include") HPC_COMM("include")},

  {"debian", "distro", .markers = "lib/nvidia-cuda-toolkit lib/" HOST_TRIPLET "/libc.so.6",
   .packages = "lib/cuda/version.json", .bin = "bin lib/nvidia-cuda-toolkit/bin",
   .lib = "lib/" HOST_TRIPLET, .include = "include include/" HOST_TRIPLET,
   .bitcode = "lib/cuda/nvvm/libdevice lib/nvidia-cuda-toolkit/libdevice"},
  {"fedora", "distro", .markers = "bin/cuda-g++ include/cuda/cuda.h lib64/libc.so.6",
   .bin = TOOLKIT_BIN, .lib = "lib64 nvvm/lib64", .include = "include include/cuda",
   .bitcode = "nvvm/libdevice share/cuda"},
  {"arch", "distro", .shape = "/opt/cuda", .markers = "../../etc/arch-release ../../etc/gentoo-release",
   .packages = "version.json", TOOLKIT_FOLDERS, .lib = TOOLKIT_LIB},
  /* One store path for each component, so each is an install of its own. */
  {"nix", "distro", .shape = "*/nix/store/*", TOOLKIT_FOLDERS, .lib = TOOLKIT_LIB},

  /* NVIDIA's installers, and so Jetson, Spack, containers and the archives of cuDNN and NCCL. Some
     images merge wheels into such a root. "." serves a bare folder of libraries. */
  {"nvidia", "system", .packages = "version.json dist-info/*.dist-info", TOOLKIT_FOLDERS, .lib = TOOLKIT_LIB " ."},
};
/* clang-format on */

const char *const library_folder_endings[] = {
    "/extras/CUPTI/lib64", "/nvvm/lib64", ("/lib/" HOST_TRIPLET), "/lib64", "/lib", NULL};

struct list standard_roots(struct arena *arena) {
  struct list roots = expand_patterns(arena, "/",
                                      "usr/local/cuda usr/local/cuda-* opt/cuda opt/cuda-* "
                                      "opt/nvidia/hpc_sdk/Linux_" HOST_ARCH "/[0-9]*.* usr");
  if (variable("HOME") && is_absolute(variable("HOME")))
    list_extend(arena, &roots, expand_patterns(arena, variable("HOME"), ".cupy/cuda_lib/*/*/*"));
  const char *data = variable_path(arena, "XDG_DATA_HOME"), *home = variable_path(arena, "HOME");
  if (data || home) /* where a fix that needs no root installs a toolkit */
    list_extend(arena, &roots,
                expand_patterns(arena, data ? data : path_join(arena, home, ".local/share"),
                                "cudacompat/cuda-*"));
  return roots;
}

static const char driver_patterns[] =
    "usr/lib/wsl/lib usr/lib/wsl/drivers/* "                          /* WSL */
    "usr/lib/" HOST_TRIPLET "/nvidia/* "                              /* Debian */
    "usr/lib/" HOST_TRIPLET "/tegra usr/lib/" HOST_TRIPLET "/nvidia " /* Jetson */
    "opt/nvidia/l4t-gpu-libs/* "                                      /* JetPack 7 */
    "run/opengl-driver/lib "                                          /* NixOS */
    "usr/local/nvidia/lib64 run/nvidia/driver/usr/lib64 "             /* containers */
    "run/nvidia/driver/usr/lib/" HOST_TRIPLET " .singularity.d/libs";

struct list driver_folders(struct arena *arena) {
  return expand_patterns(arena, "/", driver_patterns);
}

struct list drivers_in_install(struct arena *arena, const char *root,
                               const struct component *driver) {
  static const char patterns[] = "compat/@ compat_orin/@ cuda-compat/@ lib64/stubs/@ lib/stubs/@";
  return expand_patterns(
      arena, root,
      text_replace(arena, patterns, "@", text_format(arena, "lib%s.so*", driver->file)));
}

const char *library_suffix(struct arena *arena, const struct component *component,
                           const char *path) {
  (void)component;
  const char *suffix = path ? strstr(path_name(path), ".so.") : NULL;
  return suffix ? version_text(arena, suffix + strlen(".so.")) : NULL;
}

const char *driver_file_version(struct arena *arena, const char *real_path) {
  const char *version = library_suffix(arena, NULL, real_path);
  /* On WSL and Jetson the driver is libcuda.so.1.1, which is no version. */
  return version_of(version).fields[0] < 100 ? NULL : version;
}
