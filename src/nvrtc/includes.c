#include "nvrtc/includes.h"

#include "base/set.h"
#include "nvrtc/digest.h"
#include "nvrtc/directives.h"
#include "nvrtc/stamps.h"
#include "platform/files.h"

enum { MOST_FILES = 20000, MOST_BYTES = 1 << 30 };

enum watch { BY_CONTENT, BY_STAMP, WITH_ITS_LIBRARY };

static const char nvidia_libraries[] = "cooperative_groups crt cub cuda nv thrust";

struct text {
  const char *contents;
  const char *folder; /* NULL for a text in memory */
  enum watch watch;
};

struct scan {
  struct arena *arena;
  const struct compile_request *request;
  struct includes *found;
  struct headers headers;
  struct list texts, libraries;
  struct set folders; /* among `libraries` */
  struct set seen;    /* paths, and the names of headers in memory */
  bool certain;
};

/* The real folder is part of it, since that is where the file's own includes are looked for. */
static const char *state_of(struct arena *arena, const char *path, struct text *text) {
  size_t size = 0;
  char *contents = file_contents(arena, path, MOST_BYTES, &size);
  text->folder = contents ? real_path(arena, path_folder(arena, path)) : NULL;
  text->contents = text->folder ? contents : NULL;
  if (!text->contents)
    return is_folder(path) ? "folder" : "absent";
  const char *digest = digest_of(arena, (struct bytes){contents, size});
  blank_zeroes(contents, size);
  return text_format(arena, "%s %s", digest, text->folder);
}

static void add_text(struct scan *scan, struct text text) {
  text.contents = lines_spliced(scan->arena, text.contents);
  list_add(scan->arena, &scan->texts,
           memcpy(arena_alloc(scan->arena, sizeof text), &text, sizeof text));
  scan->certain &= scan->texts.count < MOST_FILES;
}

static void note(struct scan *scan, struct list *states, const char *path, const char *state) {
  list_add(scan->arena, states, path);
  list_add(scan->arena, states, state);
}

/* A toolkit's file that is absent is not noted, as the key has the time of the toolkit's folder. */
static void visit(struct scan *scan, const char *path, enum watch watch) {
  if (!set_add(scan->arena, &scan->seen, path))
    return;
  struct text text = {.watch = watch};
  if (watch == BY_CONTENT) {
    note(scan, &scan->found->contents, path, state_of(scan->arena, path, &text));
  } else if (is_file(path)) {
    if (watch == BY_STAMP)
      note(scan, &scan->found->stamps, path, stamp_of(scan->arena, path));
    text.folder = real_path(scan->arena, path_folder(scan->arena, path));
    if (watch == WITH_ITS_LIBRARY)
      list_add(scan->arena, &scan->libraries, path);
    if (watch == WITH_ITS_LIBRARY && text.folder &&
        set_add(scan->arena, &scan->folders, text.folder))
      list_add(scan->arena, &scan->libraries, text.folder); /* its time tells of a new file */
    text.contents = text.folder ? file_contents(scan->arena, path, MOST_BYTES, NULL) : NULL;
  }
  if (text.contents)
    add_text(scan, text);
}

static const char *first_folder(struct arena *arena, const char *name) {
  return text_slice(arena, name, strcspn(name, "/"));
}

/* One absent "cub" stands for the hundreds of headers that would be under it. */
static void visit_users(struct scan *scan, const char *folder, const char *name) {
  const char *top = path_join(scan->arena, folder, first_folder(scan->arena, name));
  visit(scan, is_folder(top) ? path_join(scan->arena, folder, name) : top, BY_CONTENT);
}

/* conda's toolkit shares its folder with whatever else is installed. */
static void visit_toolkit(struct scan *scan, const struct text *from, const char *folder,
                          const char *name) {
  const char *top = first_folder(scan->arena, name), *path = path_join(scan->arena, folder, name);
  if (from->watch == WITH_ITS_LIBRARY || text_has_word(nvidia_libraries, top))
    visit(scan, path, WITH_ITS_LIBRARY);
  else if (text_equal(top, name) || text_equal(top, "."))
    visit(scan, path, BY_STAMP);
  else if (is_folder(path_join(scan->arena, folder, top)))
    visit(scan, path, BY_CONTENT);
}

static void follow(struct scan *scan, const struct text *from, const char *name) {
  const struct compile_request *request = scan->request;
  if (is_absolute(name)) {
    visit(scan, name, BY_CONTENT);
    return;
  }
  for (size_t i = request->given_names.count; i < scan->headers.names.count; i++)
    if (text_equal(scan->headers.names.items[i], name) && set_add(scan->arena, &scan->seen, name))
      add_text(scan, (struct text){scan->headers.texts.items[i], NULL, WITH_ITS_LIBRARY});
  for (size_t i = 0; i < request->user_folders.count; i++)
    visit_users(scan, request->user_folders.items[i], name);
  for (size_t i = 0; i < request->toolkit_folders.count; i++)
    visit_toolkit(scan, from, request->toolkit_folders.items[i], name);
  if (from->folder)
    visit(scan, path_join(scan->arena, from->folder, name), from->watch);
}

/* A name in __has_include or in a comment is followed too, which only adds files. */
static void follow_all(struct scan *scan, const struct text *text, const char *keyword) {
  for (struct inclusion each = {0}; next_inclusion(text->contents, keyword, &each);) {
    if (each.name_length)
      follow(scan, text, included_name(scan->arena, each));
    else if (text->watch == BY_CONTENT && each.kind != INCLUSION_MENTIONED)
      scan->certain &= scan->request->lists_dependencies; /* a macro names the file */
  }
}

bool includes_find(struct arena *arena, const struct compile_request *request,
                   struct includes *found) {
  struct scan scan = {.arena = arena,
                      .request = request,
                      .headers = headers_in_memory(arena, request),
                      .found = found,
                      .certain = true};
  add_text(&scan, (struct text){request->source, request->folder, BY_CONTENT});
  for (size_t i = 0; i < request->given_names.count; i++)
    add_text(&scan, (struct text){request->given_texts.items[i], NULL, BY_CONTENT});
  for (size_t i = 0; scan.certain && i < scan.texts.count; i++) {
    const struct text *text = scan.texts.items[i];
    follow_all(&scan, text, "include");
    follow_all(&scan, text, "embed");
    follow_all(&scan, text, "import");
    if (text->watch == BY_CONTENT &&
        (strstr(text->contents, "__TIME") || strstr(text->contents, "__DATE__") ||
         strstr(text->contents, "?\?/") || strstr(text->contents, "?\?=")))
      scan.certain = false;
  }
  found->libraries = text_join(arena, scan.libraries, "\n");
  found->libraries_stamp = libraries_stamp(arena, found->libraries);
  return scan.certain;
}

void includes_add(struct arena *arena, struct includes *includes, struct list paths) {
  struct set known = {0};
  for (size_t i = 0; i < includes->contents.count; i += 2) {
    const char *real = real_path(arena, includes->contents.items[i]);
    if (real)
      set_add(arena, &known, real);
  }
  for (size_t i = 0; i < paths.count; i++) {
    const char *real = real_path(arena, paths.items[i]);
    if (real && set_add(arena, &known, real)) {
      list_add(arena, &includes->stamps, paths.items[i]);
      list_add(arena, &includes->stamps, stamp_of(arena, paths.items[i]));
    }
  }
}

static bool stamps_hold(struct arena *arena, struct list stamps) {
  for (size_t i = 0; i + 1 < stamps.count; i += 2)
    if (!text_equal(stamp_of(arena, stamps.items[i]), stamps.items[i + 1]))
      return false;
  return true;
}

bool includes_unchanged(struct arena *arena, const struct includes *includes) {
  struct text text;
  struct list contents = includes->contents;
  for (size_t i = 0; i + 1 < contents.count; i += 2)
    if (!text_equal(state_of(arena, contents.items[i], &text), contents.items[i + 1]))
      return false;
  return stamps_hold(arena, includes->stamps) &&
         libraries_unchanged(arena, includes->libraries, includes->libraries_stamp);
}
