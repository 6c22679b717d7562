#include "nvrtc/sources.h"

#include "host.h"
#include "nvrtc/directives.h"
#include "nvrtc/implicit_macros.h"
#include "platform/files.h"

enum { MOST_FILES = 20000, MOST_BYTES = 1 << 28 };

struct text {
  const char *contents, *label;
  const char *folder, *real_path; /* NULL for a text that is in no file */
  const char *adopted;            /* the same, with its includes renamed to texts in memory */
  struct list macros;             /* those that stand for the name in one of its includes */
};

struct tree {
  struct arena *arena;
  const struct compile_request *request;
  struct headers headers;
  struct list texts;                /* the source, the request's headers, then the files */
  struct list folders;              /* in which a header is looked for */
  struct list defined;              /* each macro that may name a file, and then that name */
  struct list aliases, alias_texts; /* those that do, and an #include of each */
  bool needs_adopting;
};

static const char *name_in_memory(struct arena *arena, size_t index) {
  return text_format(arena, NOWHERE "header%zu", index);
}

static char *cleaned(struct arena *arena, const char *contents) {
  if (text_after(contents, "\xff\xfe") || text_after(contents, "\xfe\xff"))
    return text_copy(arena, "#error this file is in UTF-16; save it in UTF-8");
  const char *unmarked = text_after(contents, "\xef\xbb\xbf");
  char *text = text_copy(arena, unmarked ? unmarked : contents);
  for (char *end = text; (end = strchr(end, '\r')); end++)
    *end = end[1] == '\n' ? '\r' : '\n';
  return text;
}

static bool is_ascii(const char *text) {
  while (*text && (unsigned char)*text < 0x80)
    text++;
  return !*text;
}

static void add_text(struct tree *tree, struct text text) {
  const char *given = text.contents;
  text.contents = cleaned(tree->arena, given);
  if (text.real_path)
    tree->needs_adopting |=
        !text_equal(given, text.contents) || (NVRTC_NEEDS_ASCII_PATHS && !is_ascii(text.label));
  list_add(tree->arena, &tree->texts,
           memcpy(arena_alloc(tree->arena, sizeof text), &text, sizeof text));
}

/* Its place among the texts, or 0 if it is no file. */
static size_t add_file(struct tree *tree, const char *path) {
  const char *real = is_file(path) ? real_path(tree->arena, path) : NULL;
  for (size_t i = 0; real && i < tree->texts.count; i++)
    if (text_equal(((const struct text *)tree->texts.items[i])->real_path, real))
      return i;
  size_t size = 0;
  char *contents = real && tree->texts.count < MOST_FILES
                       ? file_contents(tree->arena, path, MOST_BYTES, &size)
                       : NULL;
  if (!contents)
    return 0;
  blank_zeroes(contents, size);
  add_text(tree, (struct text){contents, path, path_folder(tree->arena, path), real, NULL, {0}});
  return tree->texts.count - 1;
}

static size_t resolve(struct tree *tree, const char *beside, const char *name) {
  struct list folders = tree->folders;
  if (text_listed(tree->request->given_names, name))
    return 0;
  if (is_absolute(name))
    return add_file(tree, name);
  size_t index = beside ? add_file(tree, path_join(tree->arena, beside, name)) : 0;
  if (text_listed(tree->headers.names, name)) {
    tree->needs_adopting |= index != 0; /* or NVRTC would take the stand-in for this neighbour */
    return index;
  }
  for (size_t i = 0; !index && i < folders.count; i++)
    index = add_file(tree, path_join(tree->arena, folders.items[i], name));
  return index;
}

static const char *first_word(struct arena *arena, const char *text) {
  return text_slice(arena, text, strcspn(text, " \t\r\n/"));
}

static void note_definition(struct tree *tree, const char *line) {
  const char *macro = after_directive(line, "define"), *value = macro + strcspn(macro, " \t\n");
  value += strspn(value, " \t");
  if (header_name_length(value)) {
    list_add(tree->arena, &tree->defined, first_word(tree->arena, macro));
    list_add(tree->arena, &tree->defined,
             text_slice(tree->arena, value + 1, header_name_length(value)));
  }
}

/* Which definition holds is not known, so the file of each is offered under its own name. */
static void follow_macros(struct tree *tree, const struct text *text) {
  for (size_t i = 0; text->macros.count && i < tree->defined.count; i += 2) {
    const char *name = tree->defined.items[i + 1];
    bool is_used = text_listed(text->macros, tree->defined.items[i]);
    size_t index = is_used ? resolve(tree, text->folder, name) : 0, place = 0;
    if (!index)
      continue;
    char *line = text_format(tree->arena, "#include \"%s\"\n", name_in_memory(tree->arena, index));
    while (place < tree->aliases.count && !text_equal(tree->aliases.items[place], name))
      place++;
    if (place == tree->aliases.count) {
      list_add(tree->arena, &tree->aliases, name);
      list_add(tree->arena, &tree->alias_texts, line);
    } else if (!text_equal(tree->alias_texts.items[place], line)) {
      tree->alias_texts.items[place] = text_copy(
          tree->arena, "#error two headers have this name, so a macro can name it only if every "
                       "header is free of CR line ends and of a byte order mark\n");
    }
  }
}

static void follow_includes(struct tree *tree, struct text *text) {
  struct arena *arena = tree->arena;
  struct list pieces = {0};
  const char *copied = text->contents;
  for (const char *line = text->contents; *line; line = next_line(line))
    note_definition(tree, line);
  for (struct inclusion each = {0}; next_inclusion(text->contents, "include", &each);) {
    if (each.kind != INCLUSION_PLAIN)
      continue;
    const char *name = included_name(arena, each), *open = each.argument;
    if (!each.name_length)
      list_add(arena, &text->macros, name);
    size_t index = each.name_length ? resolve(tree, *open == '"' ? text->folder : NULL, name) : 0;
    if (!index)
      continue;
    list_add(arena, &pieces, text_slice(arena, copied, (size_t)(open - copied)));
    list_add(arena, &pieces, text_format(arena, "\"%s\"", name_in_memory(arena, index)));
    copied = open + each.name_length + 2;
  }
  list_add(arena, &pieces, copied);
  text->adopted = text_join(arena, pieces, "");
}

static void follow_all(struct tree *tree) {
  for (size_t followed = 0; followed < tree->texts.count;) {
    while (followed < tree->texts.count)
      follow_includes(tree, tree->texts.items[followed++]);
    for (size_t i = 0; i < followed; i++)
      follow_macros(tree, tree->texts.items[i]);
  }
}

/* The text with the name that errors are to give. */
static const char *labelled(const struct tree *tree, const struct text *text) {
  struct arena *arena = tree->arena;
  char *label = text_replace(arena, text_replace(arena, text->label, "\\", "\\\\"), "\"", "\\\"");
  for (char *end = label; (end = strpbrk(end, "\r\n"));)
    *end = ' ';
  return text_format(arena, "#line 1 \"%s\"\n%s\n\n", label,
                     tree->needs_adopting ? text->adopted : text->contents);
}

/* The contents of all but the stand-ins, which come after the caller's own headers. */
static struct list users_texts(const struct tree *tree) {
  const struct compile_request *request = tree->request;
  struct list texts = {0};
  for (size_t i = 0; i < tree->texts.count; i++)
    if (i <= request->given_names.count || i > tree->headers.names.count)
      list_add(tree->arena, &texts, ((const struct text *)tree->texts.items[i])->contents);
  return texts;
}

/* A toolkit's headers are left to NVRTC, unless their folder has no name that it can open. */
static struct list place_folders(struct tree *tree) {
  struct list toolkits = tree->request->toolkit_folders, for_nvrtc = {0};
  list_extend(tree->arena, &tree->folders, tree->request->user_folders);
  list_extend(tree->arena, &for_nvrtc, tree->request->user_folders);
  for (size_t i = 0; i < toolkits.count; i++) {
    const char *folder = toolkits.items[i];
    folder = is_ascii(folder) ? folder : short_path(tree->arena, folder);
    list_add(tree->arena, &for_nvrtc, folder);
    if (NVRTC_NEEDS_ASCII_PATHS && !is_ascii(folder))
      list_add(tree->arena, &tree->folders, folder);
  }
  return for_nvrtc;
}

struct sources sources_of(struct arena *arena, const struct compile_request *request) {
  struct tree tree = {
      .arena = arena, .request = request, .headers = headers_in_memory(arena, request)};
  struct list folders = place_folders(&tree);
  struct list given = tree.headers.names;
  add_text(&tree, (struct text){.contents = request->source,
                                .label = request->name,
                                .folder = request->folder});
  for (size_t i = 0; i < given.count; i++)
    add_text(&tree,
             (struct text){.contents = tree.headers.texts.items[i], .label = given.items[i]});
  follow_all(&tree);

  struct list own = users_texts(&tree);
  struct sources sources = {.folders = folders};
  bool can_name_folder =
      request->folder && !(NVRTC_NEEDS_ASCII_PATHS && !is_ascii(request->folder));
  sources.name =
      path_join(arena, can_name_folder ? request->folder : NOWHERE ".", "cudacompat-source.cu");
  sources.main =
      text_format(arena, "%s%s%s%s", request->before ? request->before : "",
                  implicit_macros_for(arena, request->implicit_macros, own),
                  labelled(&tree, tree.texts.items[0]), request->after ? request->after : "");
  for (size_t i = 1; i < (tree.needs_adopting ? tree.texts.count : given.count + 1); i++) {
    list_add(arena, &sources.names, name_in_memory(arena, i));
    list_add(arena, &sources.texts, labelled(&tree, tree.texts.items[i]));
  }
  for (size_t i = 0; i < given.count; i++) {
    list_add(arena, &sources.names, given.items[i]);
    list_add(arena, &sources.texts,
             text_format(arena, "#include \"%s\"\n", name_in_memory(arena, i + 1)));
  }
  if (tree.needs_adopting) {
    list_extend(arena, &sources.names, tree.aliases);
    list_extend(arena, &sources.texts, tree.alias_texts);
  }
  return sources;
}
