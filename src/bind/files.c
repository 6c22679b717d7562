/* What Lua's own library cannot ask about files. */
#include "platform/files.h"
#include "base/text.h"
#include "bind/bind.h"
#include "platform/documents.h"
#include "platform/encoding.h"
#include "platform/owners.h"
#include "platform/storage.h"

#include <inttypes.h>

static int core_file_kind(lua_State *L) {
  static const char *const kinds[] = {[FILE_ABSENT] = NULL,
                                      [FILE_REGULAR] = "file",
                                      [FILE_FOLDER] = "folder",
                                      [FILE_SPECIAL] = "special"};
  lua_pushstring(L, kinds[file_info(check_text(L, 1)).kind]);
  return 1;
}

/* A stamp is the same for all names of one file, and changes when the file is edited or replaced.
 */
static int core_file_stamp(lua_State *L) {
  struct file_info info = file_info(check_text(L, 1));
  struct arena *arena = push_arena(L);
  lua_pushstring(L, info.kind == FILE_ABSENT
                        ? NULL
                        : text_format(arena, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64,
                                      info.device, info.inode, info.size, info.modified));
  return finish(arena, 1);
}

static int core_file_size(lua_State *L) {
  struct file_info info = file_info(check_text(L, 1));
  if (info.kind != FILE_REGULAR)
    return 0;
  lua_pushinteger(L, (lua_Integer)info.size);
  return 1;
}

static int core_file_time(lua_State *L) {
  struct file_info info = file_info(check_text(L, 1));
  if (info.kind != FILE_REGULAR)
    return 0;
  lua_pushinteger(L, (lua_Integer)(info.modified / 1000000000));
  return 1;
}

static int core_is_trusted(lua_State *L) {
  lua_pushboolean(L, file_is_trusted(check_text(L, 1)));
  return 1;
}

static int core_user_name(lua_State *L) {
  struct arena *arena = push_arena(L);
  lua_pushstring(L, user_name(arena));
  return finish(arena, 1);
}

static int core_matches(lua_State *L) {
  lua_pushboolean(L, name_matches(check_text(L, 1), check_text(L, 2)));
  return 1;
}

static int core_real_path(lua_State *L) {
  const char *path = check_text(L, 1);
  struct arena *arena = push_arena(L);
  lua_pushstring(L, real_path(arena, path));
  return finish(arena, 1);
}

static int core_list(lua_State *L) {
  const char *folder = check_text(L, 1), *pattern = check_text(L, 2);
  struct arena *arena = push_arena(L);
  push_strings(L, folder_list(arena, folder, pattern));
  return finish(arena, 1);
}

static int core_walk(lua_State *L) {
  const char *folder = check_text(L, 1), *pattern = check_text(L, 2);
  struct arena *arena = push_arena(L);
  struct walk walk = folder_walk(arena, folder, pattern);
  list_extend(arena, &walk.files, walk.links);
  push_strings(L, walk.files);
  push_strings(L, walk.unreadable);
  return finish(arena, 2);
}

static int core_from_utf16(lua_State *L) {
  struct bytes text;
  text.data = luaL_checklstring(L, 1, &text.size);
  struct arena *arena = push_arena(L);
  text = text_from_utf16(arena, text);
  if (text.data)
    lua_pushlstring(L, text.data, text.size);
  return finish(arena, text.data != NULL);
}

static int core_make_folders(lua_State *L) {
  const char *path = check_text(L, 1);
  struct arena *arena = push_arena(L);
  folder_make(arena, path);
  lua_pushboolean(L, is_folder(path));
  return finish(arena, 1);
}

static int core_save(lua_State *L) {
  const char *path = check_text(L, 1);
  struct bytes contents;
  contents.data = luaL_checklstring(L, 2, &contents.size);
  struct arena *arena = push_arena(L);
  lua_pushstring(L, document_save(arena, path, contents));
  return finish(arena, 1);
}

static int core_lock(lua_State *L) {
  static const luaL_Reg functions[] = {{NULL, NULL}};
  const char *path = check_text(L, 1);
  struct arena *arena = push_arena(L);
  const char *problem = document_lock(arena, path);
  if (problem)
    return finish(arena, push_failure(L, problem, "bad-input"));
  push_sharing(L, NULL, functions);
  return 1;
}

static int core_symlink(lua_State *L) {
  const char *target = check_text(L, 1), *path = check_text(L, 2);
  struct arena *arena = push_arena(L);
  lua_pushboolean(L, file_link(arena, target, path));
  return finish(arena, 1);
}

static int core_temporary_folder(lua_State *L) {
  static const luaL_Reg functions[] = {{NULL, NULL}};
  struct arena *arena = push_arena(L);
  const char *path = folder_make_temporary(arena);
  if (!path)
    return finish(arena, push_failure(L, "cannot make a temporary folder", "bad-input"));
  push_sharing(L, NULL, functions);
  set_string(L, "path", path);
  return 1;
}

void open_files(lua_State *L) {
  static const luaL_Reg functions[] = {{"file_kind", core_file_kind},
                                       {"file_stamp", core_file_stamp},
                                       {"real_path", core_real_path},
                                       {"list", core_list},
                                       {"walk", core_walk},
                                       {"file_size", core_file_size},
                                       {"matches", core_matches},
                                       {"save", core_save},
                                       {"file_time", core_file_time},
                                       {"make_folders", core_make_folders},
                                       {"lock", core_lock},
                                       {"symlink", core_symlink},
                                       {"temporary_folder", core_temporary_folder},
                                       {"is_trusted", core_is_trusted},
                                       {"user_name", core_user_name},
                                       {"from_utf16", core_from_utf16},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
