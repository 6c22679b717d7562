/* Installs, their parts, and the build tools' choices among them. */
#include "base/text.h"
#include "bind/parts.h"
#include "discover/nvcc_choices.h"
#include "discover/python.h"
#include "discover/records.h"
#include "discover/survey.h"
#include "discover/versions.h"

static const char *const kind_names[] = {
    [KIND_LIBRARY] = "library", [KIND_DRIVER] = "driver",   [KIND_TOOL] = "tool",
    [KIND_HEADERS] = "headers", [KIND_BITCODE] = "bitcode",
};

void push_part(lua_State *L, const struct part *part) {
  lua_newtable(L);
  set_string(L, "path", part->path);
  set_string(L, "real_path", part->real_path);
  set_string(L, "version", part->version);
  set_string(L, "release", part->release);
  set_string(L, "soname", part->soname);
  set_string(L, "fault", part->fault);
  set_string(L, "problem", part->problem);
}

static void push_component(lua_State *L, const struct component *component) {
  lua_newtable(L);
  set_string(L, "name", component->name);
  set_string(L, "kind", kind_names[component->kind]);
  set_string(L, "file", component->file);
  set_string(L, "packages", component->packages);
  set_string(L, "headers", component->headers);
  set_boolean(L, "toolkit_version", component->traits & TOOLKIT_VERSION);
}

static int core_components(lua_State *L) {
  lua_newtable(L);
  for (size_t i = 0; i < component_count; i++) {
    push_component(L, &components[i]);
    append(L);
  }
  return 1;
}

static int core_component(lua_State *L) {
  const char *name = check_text(L, 1);
  const struct component *component = component_named(name);
  if (!component)
    component = component_of_library(name);
  if (!component && text_after(name, "lib"))
    component = component_named(name + strlen("lib"));
  if (!component)
    return 0;
  push_component(L, component);
  return 1;
}

/* A name that is no component's is a header's. */
static void push_install(lua_State *L, struct install *install, struct list names) {
  lua_newtable(L);
  set_string(L, "root", install->root);
  set_string(L, "layout", install->layout->name);
  set_string(L, "origin", install->layout->origin);
  set_string(L, "source", install->source);
  lua_newtable(L);
  for (size_t i = 0; i < names.count; i++) {
    const struct component *component = component_named(names.items[i]);
    struct list parts =
        component ? install_parts(install, component) : install_headers(install, names.items[i]);
    for (size_t k = 0; k < parts.count; k++) {
      push_part(L, parts.items[k]);
      set_string(L, "name", names.items[i]);
      append(L);
    }
  }
  lua_setfield(L, -2, "parts");
}

static void push_place(lua_State *L, const struct place *place) {
  lua_newtable(L);
  set_string(L, "source", place->source);
  set_string(L, "path", place->path);
  set_string(L, "outcome", place->outcome);
  lua_newtable(L);
  for (size_t i = 0; i < place->installs.count; i++) {
    lua_pushstring(L, ((const struct install *)place->installs.items[i])->root);
    append(L);
  }
  lua_setfield(L, -2, "roots");
}

static int core_survey(lua_State *L) {
  struct arena *arena = push_arena(L);
  struct list names = strings_option(L, 1, "names", arena);
  struct survey survey = {.arena = arena};
  survey_named(&survey, text_option(L, 1, "toolkit"), text_option(L, 1, "env"));
  if (boolean_option(L, 1, "machine"))
    survey_machine(&survey);
  lua_newtable(L);
  for (size_t i = 0; i < survey.installs.count; i++) {
    push_install(L, survey.installs.items[i], names);
    if (boolean_option(L, 1, "versions"))
      set_string(L, "version", install_version(survey.installs.items[i]));
    append(L);
  }
  lua_newtable(L);
  for (size_t i = 0; i < survey.places.count; i++) {
    push_place(L, survey.places.items[i]);
    append(L);
  }
  return finish(arena, 2);
}

static int core_nvcc_choices(lua_State *L) {
  const char *cache = opt_text(L, 1);
  struct arena *arena = push_arena(L);
  struct list choices = nvcc_choices(arena, cache);
  lua_newtable(L);
  for (size_t i = 0; i < choices.count; i++) {
    const struct nvcc_choice *choice = choices.items[i];
    lua_newtable(L);
    set_string(L, "tool", choice->tool);
    set_string(L, "via", choice->via);
    set_string(L, "path", choice->path);
    set_string(L, "real_path", choice->real);
    append(L);
  }
  return finish(arena, 1);
}

static int core_python_sites(lua_State *L) {
  const char *named = opt_text(L, 1);
  struct arena *arena = push_arena(L);
  const struct python *python = python_in_use(arena, named);
  push_strings(L, python ? python->sites : (struct list){0});
  lua_pushstring(L, python ? python->program : NULL);
  lua_pushstring(L, python ? python->prefix : NULL);
  return finish(arena, 3);
}

static int core_banner_version(lua_State *L) {
  const char *path = check_text(L, 1);
  struct arena *arena = push_arena(L);
  lua_pushstring(L, banner_version(arena, path));
  return finish(arena, 1);
}

static int core_builtins_targets(lua_State *L) {
  const char *path = check_text(L, 1);
  struct arena *arena = push_arena(L);
  push_strings(L, builtins_targets(arena, path));
  return finish(arena, 1);
}

static int core_record_harm(lua_State *L) {
  const char *root = check_text(L, 1), *record = check_text(L, 2);
  struct arena *arena = push_arena(L);
  struct list harmed = record_harm(arena, root, record, check_strings(L, 3, arena));
  lua_newtable(L);
  for (size_t i = 0; i < harmed.count; i++) {
    const struct harm *harm = harmed.items[i];
    lua_newtable(L);
    set_string(L, "path", harm->path);
    set_boolean(L, "gone", harm->gone);
    append(L);
  }
  return finish(arena, 1);
}

static int core_requirement_lines(lua_State *L) {
  const char *path = check_text(L, 1);
  struct arena *arena = push_arena(L);
  push_strings(L, record_requirement_lines(arena, path));
  return finish(arena, 1);
}

static int core_top_folders(lua_State *L) {
  const char *record = check_text(L, 1);
  struct arena *arena = push_arena(L);
  push_strings(L, record_top_folders(arena, record));
  return finish(arena, 1);
}

void open_discover(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"components", core_components},
      {"component", core_component},
      {"survey", core_survey},
      {"nvcc_choices", core_nvcc_choices},
      {"python_sites", core_python_sites},
      {"record_harm", core_record_harm},
      {"top_folders", core_top_folders},
      {"requirement_lines", core_requirement_lines},
      {"banner_version", core_banner_version},
      {"builtins_targets", core_builtins_targets},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
