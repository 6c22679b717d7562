/* What the files of the binding share. */
#ifndef CUDACOMPAT_BIND_H
#define CUDACOMPAT_BIND_H

#include "base/arena.h"
#include "bind/compat.h"

#include <stdint.h>

/* Pushes an arena that the collector owns, so that an error may be raised at any point. */
struct arena *push_arena(lua_State *L);

/* Frees the arena now and not at the next collection; returns `results`. */
int finish(struct arena *arena, int results);

/* Pushes nil, the message and the code. */
int push_failure(lua_State *L, const char *message, const char *code);

/* These set a field of the table on top of the stack. A NULL string leaves it unset. */
void set_string(lua_State *L, const char *key, const char *value);
void set_boolean(lua_State *L, const char *key, bool value);
void set_integer(lua_State *L, const char *key, uint64_t value);
void set_strings(lua_State *L, const char *key, struct list strings);

/* Pops a value and adds it to the end of the array under it. */
void append(lua_State *L);
void push_strings(lua_State *L, struct list strings);

/* A string with no zero in it, which C would cut short. `opt_text` gives NULL for nil. */
const char *check_text(lua_State *L, int index);
const char *opt_text(lua_State *L, int index);

/* Copies of an array of strings; none for nil. */
struct list check_strings(lua_State *L, int index, struct arena *arena);

/* Fields of the table at `index`. The table keeps the string alive. */
const char *text_option(lua_State *L, int index, const char *key);
bool boolean_option(lua_State *L, int index, const char *key);
struct list strings_option(lua_State *L, int index, const char *key, struct arena *arena);

/* With an arena on top of the stack, pushes a table of `functions` that share an object in it, and
   of `close`, which frees it. They get the object from shared_object(). */
void push_sharing(lua_State *L, void *object, const luaL_Reg *functions);
void *shared_object(lua_State *L);

/* For a program that has the module inside, and answers as the probe when it is given this option.
 */
#define PROBE_OPTION "--as-probe"
void use_own_program_as_probe(void);

EXPORTED int luaopen_cudacompat_core(lua_State *L);

/* Each adds one topic's functions to the table on top of the stack. */
void open_arch(lua_State *L);
void open_binary(lua_State *L);
void open_buffer(lua_State *L);
void open_capped(lua_State *L);
void open_context(lua_State *L);
void open_discover(lua_State *L);
void open_documents(lua_State *L);
void open_driver(lua_State *L);
void open_files(lua_State *L);
void open_graph(lua_State *L);
void open_process_model(lua_State *L);
void open_kernel(lua_State *L);
void open_loader(lua_State *L);
void open_logs(lua_State *L);
void open_module(lua_State *L);
void open_nvrtc(lua_State *L);
void open_process(lua_State *L);
void open_script(lua_State *L);
void open_shapes(lua_State *L);
void open_stream(lua_State *L);
void open_system(lua_State *L);
void open_zip(lua_State *L);

#endif
