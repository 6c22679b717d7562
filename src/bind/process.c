/* Child processes: the probe, an environment's Python, a compiler, and a user's command. */
#include "platform/process.h"
#include "base/text.h"
#include "bind/bind.h"
#include "host.h"
#include "platform/library.h"
#include "platform/relay.h"

/* Pushes how it ended, and why. */
static void push_ending(lua_State *L, struct arena *arena, const char *program,
                        struct process_result result) {
  static const char *const endings[] = {
      [PROCESS_EXITED] = "exited",
      [PROCESS_KILLED] = "killed",
      [PROCESS_TIMED_OUT] = "timed-out",
      [PROCESS_NOT_STARTED] = "not-started",
  };
  lua_pushstring(L, endings[result.end]);
  lua_pushstring(L, result.end == PROCESS_NOT_STARTED
                        ? text_format(arena, "%s: %s", program, result.reason)
                        : result.reason);
}

static bool is_own_probe;

void use_own_program_as_probe(void) {
  is_own_probe = true;
}

static struct list probe_command(struct arena *arena) {
  struct list words = {0};
  if (is_own_probe) {
    list_add(arena, &words, process_own_program(arena));
    list_add(arena, &words, PROBE_OPTION);
  } else {
    list_add(arena, &words,
             path_join(arena, path_folder(arena, library_own_path()),
                       "cudacompat-probe" PROGRAM_SUFFIX));
  }
  return words;
}

static int core_probe(lua_State *L) {
  double seconds = luaL_checknumber(L, 2);
  const char *without = opt_text(L, 3);
  struct arena *arena = push_arena(L);
  struct list arguments = probe_command(arena);
  list_extend(arena, &arguments, check_strings(L, 1, arena));
  struct process_result result =
      process_run(arena, (struct process_request){arguments, seconds, without, NULL});
  lua_newtable(L);
  for (const char *text = result.output; text + strlen(text) < result.output + result.size;
       text += strlen(text) + 1) {
    lua_pushstring(L, text);
    append(L);
  }
  push_ending(L, arena, list_first(arguments), result);
  return finish(arena, 3);
}

static int core_run(lua_State *L) {
  double seconds = luaL_checknumber(L, 2);
  const char *workshop = opt_text(L, 3);
  struct arena *arena = push_arena(L);
  struct list arguments = check_strings(L, 1, arena);
  luaL_argcheck(L, arguments.count, 1, "no program");
  struct process_result result =
      process_run(arena, (struct process_request){arguments, seconds, NULL, workshop});
  lua_pushlstring(L, result.output, result.size);
  push_ending(L, arena, list_first(arguments), result);
  lua_pushinteger(L, result.status);
  return finish(arena, 4);
}

static int core_relay(lua_State *L) {
  struct arena *arena = push_arena(L);
  struct list arguments = check_strings(L, 1, arena);
  luaL_argcheck(L, arguments.count, 1, "no program");
  struct transcript *transcript = transcript_new(arena);
  (void)fflush(NULL);
  struct relay_result result = relay_run(arena, arguments, transcript);
  struct bytes text = transcript_text(arena, transcript);
  lua_newtable(L);
  lua_pushinteger(L, result.status);
  lua_setfield(L, -2, "status");
  if (result.signal)
    set_integer(L, "signal", (uint64_t)result.signal);
  set_boolean(L, "was_stopped", result.was_stopped);
  set_string(L, "problem", result.problem);
  lua_pushlstring(L, text.data, text.size);
  lua_setfield(L, -2, "output");
  return finish(arena, 1);
}

static int core_end_by_signal(lua_State *L) {
  relay_end_by((int)luaL_checkinteger(L, 1));
  return 0;
}

static int give_answer(lua_State *L) {
  const char *answer = lua_tostring(L, 1);
  process_answer((int)lua_tointeger(L, lua_upvalueindex(1)), answer ? answer : "");
  return 0;
}

static int core_fork_for_answer(lua_State *L) {
  double seconds = luaL_checknumber(L, 1);
  struct arena *arena = push_arena(L);
  const char *answer = NULL;
  int channel = -1;
  if (process_fork(arena, seconds, &channel, &answer)) {
    lua_pushinteger(L, channel);
    lua_pushcclosure(L, give_answer, 1);
  } else {
    lua_pushstring(L, answer);
  }
  return finish(arena, 1);
}

void open_process(lua_State *L) {
  static const luaL_Reg functions[] = {{"probe", core_probe},
                                       {"run", core_run},
                                       {"relay", core_relay},
                                       {"fork_for_answer", core_fork_for_answer},
                                       {"end_by_signal", core_end_by_signal},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
