#include "discover/versions.h"

#include "base/text.h"
#include "base/version.h"
#include "binary/elf.h"
#include "discover/packages.h"
#include "discover/system.h"

enum { HEADER_START = 64 * 1024, SCRIPT_LIMIT = 8 * 1024 };

const char *release_of(struct arena *arena, const char *version) {
  struct version parsed = version_of(version);
  return parsed.count < 2 ? version
                          : text_format(arena, "%u.%u", parsed.fields[0], parsed.fields[1]);
}

const char *unwrap_program(struct arena *arena, const char *path) {
  const char *script = file_contents(arena, path, SCRIPT_LIMIT, NULL);
  if (!script || !text_after(script, "#!"))
    return path;
  /* Between double quotes first, where a path may hold spaces; then word by word. */
  static const char *const separators[] = {"\"", " \t\r\n\"'="};
  for (size_t i = 0; i < COUNT_OF(separators); i++) {
    struct list words = text_split(arena, script, separators[i]);
    for (size_t k = 0; k < words.count; k++) {
      const char *word = words.items[k];
      if (word[0] == '/' && text_equal(path_name(word), path_name(path)) && is_program(word))
        return word;
    }
  }
  /* From 13.5, pip puts a launcher for each of a wheel's tools into the environment's bin. */
  const char *pattern =
      text_format(arena, "../lib/py*/site-packages/nvidia/cu1[3-9]/bin/%s", path_name(path));
  const char *in_wheel = strstr(script, "nvidia")
                             ? list_first(expand_patterns(arena, path_folder(arena, path), pattern))
                             : NULL;
  return in_wheel ? in_wheel : path;
}

const char *banner_version(struct arena *arena, const char *path) {
  static const char banner[] = "Cuda compilation tools, release ";
  struct file *file = file_open(arena, unwrap_program(arena, path));
  if (!file)
    return NULL;
  struct span strings = object_constants(arena, file);
  uint64_t at = strings.start, end = strings.end ? strings.end : file->size;
  const char *version = NULL;
  while (!version && (at = file_search(file, at, end, banner, strlen(banner))) < end) {
    char line[32] = {0}; /* "12.9, V12.9.86"; other copies are format strings */
    at += strlen(banner);
    file_read(file, at, line, sizeof line - 1);
    const char *full = strstr(line, ", V");
    version = is_digit(line[0]) ? version_text(arena, full ? full + strlen(", V") : line) : NULL;
  }
  file_close(file);
  return version;
}

const char *compatibility_note(struct arena *arena, const char *path) {
  enum { NOTE_LIMIT = 4096 };
  struct file *file = file_open(arena, path);
  if (!file)
    return NULL;
  struct span note = elf_section(arena, file, ".note.cuda.fwd_compatibility");
  size_t size = note.end - note.start < NOTE_LIMIT ? note.end - note.start : 0;
  char *text = arena_alloc(arena, size + 1);
  file_read(file, note.start, text, size);
  file_close(file);
  return bytes_find((struct bytes){text, size}, "{\"");
}

static const char *header_version(struct arena *arena, const char *folder) {
  static const char *const macros[][2] = {{"cuda.h", "#define CUDA_VERSION"},
                                          {"cuda_runtime_api.h", "#define CUDART_VERSION"}};
  for (size_t i = 0; i < COUNT_OF(macros); i++) {
    const char *text =
        file_contents(arena, path_join(arena, folder, macros[i][0]), HEADER_START, NULL);
    unsigned number = version_of(text_field(arena, text, macros[i][1])).fields[0];
    if (number)
      return text_format(arena, "%u.%u", number / 1000, number % 1000 / 10);
  }
  return NULL;
}

static struct list packages_of(struct install *install) {
  if (!install->has_packages)
    install->packages = packages_read(
        install->arena, expand_patterns(install->arena, install->root, install->layout->packages));
  install->has_packages = true;
  return install->packages;
}

static bool agrees(const char *version, const char *known) {
  struct version a = version_of(version), b = version_of(known);
  return version && version_compare(&a, &b, b.count) == 0;
}

/* As much of the version as the file's name or text proves. */
static const char *proven_version(struct arena *arena, const struct part *part) {
  const struct component *component = part->component;
  if (component->kind == KIND_HEADERS)
    return header_version(arena, path_folder(arena, part->path));
  if (component->kind != KIND_LIBRARY || component->traits & OPAQUE_SUFFIX)
    return NULL;
  const char *suffix = library_suffix(arena, component, part->real_path);
  if (!suffix)
    suffix = library_suffix(arena, component, part->soname);
  struct version version = version_of(suffix);
  /* From CUDA 11 on, two numbers are an interface's and not the file's: cudart 11.8 is ".11.0". */
  if (version.count == 2 && version.fields[0] >= 11 && !(component->traits & EXACT_SUFFIX) &&
      !(text_equal(component->name, "nvrtc") && version.fields[1] < 2))
    return text_format(arena, "%u", version.fields[0]);
  return version.fields[0] ? suffix : NULL;
}

/* Reads the version from the part or its package. Returns whether the search can stop. */
static bool find_own_version(struct install *install, struct part *part) {
  struct arena *arena = install->arena;
  const struct component *component = part->component;
  part->version = proven_version(arena, part);
  bool complete = version_of(part->version).count >= 3;
  if (complete && component->traits & TOOLKIT_VERSION)
    return true;
  const struct package *package =
      package_of_file(arena, packages_of(install), component->packages, part->real_path);
  if (package && agrees(package->version, part->version)) {
    part->version = complete ? part->version : package->version;
    part->release = package->cuda_major ? text_format(arena, "%u", package->cuda_major) : NULL;
    return true;
  }
  const char *banner =
      component->traits & BANNER && !part->problem ? banner_version(arena, part->path) : NULL;
  if (banner)
    part->version = banner;
  return complete || banner;
}

static const char *recorded_version(struct install *install) {
  struct arena *arena = install->arena;
  const char *file =
      list_first(expand_patterns(arena, install->root, "version.txt lib/cuda/version.txt"));
  const char *text = file ? file_contents(arena, file, SCRIPT_LIMIT, NULL) : NULL;
  const char *line = text ? strstr(text, "CUDA Version ") : NULL;
  if (line)
    return version_text(arena, line + strlen("CUDA Version "));
  const struct package *package =
      package_of_file(arena, packages_of(install), "cuda cudatoolkit", install->root);
  return package ? package->version : NULL;
}

const char *install_version(struct install *install) {
  static const char *const telling[] = {"nvcc",    "nvrtc", "cudart",
                                        "headers", "ptxas", "nvrtc-builtins"};
  if (install->has_version)
    return install->version;
  install->has_version = true;
  for (size_t i = 0; i < COUNT_OF(telling) && !install->version; i++) {
    struct part part = {.component = component_named(telling[i])};
    part.path = list_first(install_files(install, part.component));
    part.real_path = part.path ? real_path(install->arena, part.path) : NULL;
    if (part.real_path && (find_own_version(install, &part) || version_of(part.version).count >= 2))
      install->version = part.version;
  }
  if (!install->version)
    install->version = recorded_version(install);
  return install->version;
}

void find_part_version(struct install *install, struct part *part) {
  struct arena *arena = install->arena;
  bool settled = find_own_version(install, part);
  if (part->component->traits & TOOLKIT_VERSION) {
    /* Parts of one release differ in their patch level, so only the release carries over. */
    if (!settled && version_of(part->version).count < 2 &&
        agrees(install_version(install), part->version))
      part->version = release_of(arena, install_version(install));
    part->release = release_of(arena, part->version);
  } else if (agrees(install_version(install), part->release)) {
    part->release = release_of(arena, install_version(install));
  }
}
