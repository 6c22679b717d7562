/* Reading a job's script. */
#include "shell/script.h"
#include "bind/bind.h"
#include "platform/files.h"

static void push_step(lua_State *L, const struct step *step) {
  static const char *const kinds[] = {
      [STEP_START] = "start",         [STEP_MODULE] = "module",   [STEP_WORK] = "work",
      [STEP_UNRELATED] = "unrelated", [STEP_UNKNOWN] = "unknown", [STEP_LEAVE] = "leave"};
  static const char *const preparations[] = {
      [PREPARED_BY_SOURCE] = "source", [PREPARED_ENVIRONMENT] = "environment"};
  lua_createtable(L, 0, 8);
  set_string(L, "program", step->program);
  set_string(L, "preparation", preparations[step->preparation]);
  set_string(L, "kind", kinds[step->kind]);
  set_integer(L, "before", step->before + 1);
  set_integer(L, "level", step->level);
  set_integer(L, "line", step->line);
  set_strings(L, "words", step->words);
  set_boolean(L, "is_fatal", step->is_fatal);
  set_boolean(L, "ends_path", step->ends_path);
}

/* (text, marker, programs) */
static int core_read_script(lua_State *L) {
  struct bytes text;
  text.data = luaL_checklstring(L, 1, &text.size);
  const char *marker = check_text(L, 2);
  struct programs programs = {.utility = text_option(L, 3, "utility"),
                              .unrelated = text_option(L, 3, "unrelated"),
                              .launcher = text_option(L, 3, "launcher"),
                              .activator = text_option(L, 3, "activator"),
                              .endings = text_option(L, 3, "endings")};
  struct arena *arena = push_arena(L);
  struct script script = script_read(arena, text, marker, &programs);
  lua_newtable(L);
  for (size_t i = 0; i < script.steps.count; i++) {
    push_step(L, script.steps.items[i]);
    append(L);
  }
  set_boolean(L, "is_incomplete", script.is_incomplete);
  lua_newtable(L);
  for (size_t i = 0; i < script.directives.count; i++) {
    const struct directive *directive = script.directives.items[i];
    lua_newtable(L);
    set_integer(L, "line", directive->line);
    set_string(L, "text", directive->text);
    append(L);
  }
  return finish(arena, 2);
}

/* (text, arguments, variables, watched, inherits); all but the first are the caller's, if any */
static int core_script_commands(lua_State *L) {
  struct bytes text;
  struct list commands = {0};
  text.data = luaL_checklstring(L, 1, &text.size);
  bool has_caller = !lua_isnoneornil(L, 2);
  struct caller caller = {.inherits = lua_toboolean(L, 5)};
  struct arena *arena = push_arena(L);
  if (has_caller) {
    caller.arguments = check_strings(L, 2, arena);
    caller.variables = check_strings(L, 3, arena);
    caller.watched = check_strings(L, 4, arena);
  }
  bool is_whole = script_commands(arena, text, has_caller ? &caller : NULL, &commands);
  lua_newtable(L);
  for (size_t i = 0; i < commands.count; i++) {
    const struct command *command = commands.items[i];
    lua_newtable(L);
    set_strings(L, "words", command->words);
    set_integer(L, "line", command->line);
    set_integer(L, "branch", command->branch);
    set_string(L, "written", command->written);
    set_string(L, "folder", command->folder);
    set_boolean(L, "is_conditional", command->is_conditional);
    set_boolean(L, "is_fallback", command->is_fallback);
    set_boolean(L, "is_followed", command->is_followed);
    append(L);
  }
  lua_pushboolean(L, !is_whole);
  return finish(arena, 2);
}

/* Lua's own plain search is several times slower. */
static int core_contains(lua_State *L) {
  size_t size;
  const char *text = luaL_checklstring(L, 1, &size), *wanted = check_text(L, 2);
  lua_pushboolean(L, memory_find(text, size, wanted, strlen(wanted)) != NULL);
  return 1;
}

void open_script(lua_State *L) {
  static const luaL_Reg functions[] = {{"read_script", core_read_script},
                                       {"script_commands", core_script_commands},
                                       {"contains", core_contains},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
