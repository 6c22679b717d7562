/* The text files that tell what is installed, and a source's #include lines. */
#include "fuzz.h"

#include "discover/nvcc_choices.h"
#include "discover/python.h"
#include "discover/survey.h"
#include "discover/system.h"
#include "discover/versions.h"
#include "nvrtc/includes.h"
#include "platform/storage.h"

static void fuzz(struct arena *arena, struct bytes input) {
  static const char *const names[] = {"version.json",
                                      "version.txt",
                                      "pyvenv.cfg",
                                      "bin/nvcc",
                                      "include/cuda.h",
                                      "include/cudnn_version.h",
                                      "include/cuda_runtime.h"};
  const char *root = absolute_path(arena, "toolkit");
  for (size_t i = 0; i < COUNT_OF(names); i++) {
    const char *path = path_join(arena, root, names[i]);
    folder_make(arena, path_folder(arena, path));
    written(arena, path, input);
  }
  struct survey survey = {.arena = arena};
  survey_named(&survey, root, NULL);
  for (size_t i = 0; i < survey.installs.count; i++)
    install_version(survey.installs.items[i]);
  python_sites(arena, root);
  unwrap_program(arena, path_join(arena, root, "bin/nvcc"));
  nvcc_choices(arena, path_join(arena, root, "version.txt"));

  struct compile_request request = {.source = input.data, .name = "input.cu"};
  struct includes found = {0};
  list_add(arena, &request.user_folders, path_join(arena, root, "include"));
  includes_find(arena, &request, &found);
}
