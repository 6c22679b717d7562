#include "discover/imagined.h"

#include "base/text.h"
#include "discover/components.h"
#include "discover/system.h"

/* One call of dlopen. */
struct opening {
  struct imagined *process;
  struct list scope; /* the object and all that it needs, breadth first */
};

static const struct load_failure *fail(const struct opening *opening, struct load_failure failure) {
  struct load_failure *copy = arena_alloc(opening->process->loader->arena, sizeof *copy);
  *copy = failure;
  return copy;
}

static bool is_listed(struct list list, const void *item) {
  for (size_t i = 0; i < list.count; i++)
    if (list.items[i] == item)
      return true;
  return false;
}

static bool is_driver(const struct component *component) {
  return component && component->kind == KIND_DRIVER;
}

static struct loaded *held_file(const struct imagined *process, const char *path) {
  struct file_info wanted = file_info(path);
  for (size_t i = 0; i < process->held.count; i++) {
    struct loaded *loaded = process->held.items[i];
    if (!is_same_name(path_name(loaded->object->path), path_name(path)))
      continue;
    if (is_same_file(file_info(loaded->object->path), wanted))
      return loaded;
  }
  return NULL;
}

/* What answers to `name`: an object that is held, or else a file, which is then held. */
static struct loaded *obtain(struct imagined *process, const char *name,
                             const struct loaded *requester) {
  struct loaded *loaded = loaded_named(process->held, name);
  if (loaded)
    return loaded;
  struct binding binding = {.name = name, .is_import = requester != process->program};
  loader_search(process->loader, &binding, requester);
  const struct candidate *first = list_first(binding.candidates);
  loaded = first ? held_file(process, first->path) : NULL;
  if (loaded || !first)
    return loaded;
  loaded = arena_alloc(process->loader->arena, sizeof *loaded);
  *loaded = (struct loaded){first->object, name, requester, first->via};
  list_add(process->loader->arena, &process->held, loaded);
  return loaded;
}

static const struct load_failure *add(struct opening *opening, const char *name,
                                      const struct loaded *requester) {
  struct imagined *process = opening->process;
  const char *needed_by = opening->scope.count ? requester->object->path : NULL;
  const struct loaded *loaded = obtain(process, name, requester);
  if (!loaded || loaded->object->state != OBJECT_USABLE)
    return fail(opening,
                (struct load_failure){loaded ? "file" : "library", needed_by, name, loaded, NULL});
  if (!is_listed(opening->scope, loaded))
    list_add(process->loader->arena, &opening->scope, loaded);
  return NULL;
}

static const struct load_failure *add_dependencies(struct opening *opening) {
  const struct load_failure *failure = NULL;
  for (size_t i = 0; i < opening->scope.count && !failure; i++) {
    const struct loaded *requester = opening->scope.items[i];
    const struct list *needed = &requester->object->needed;
    for (size_t k = 0; k < needed->count && !failure; k++)
      if (!is_driver(component_of_library(needed->items[k])) && !is_built_in(needed->items[k]))
        failure = add(opening, needed->items[k], requester);
  }
  return failure;
}

/* An interpreter's symbols are in its program, which may not be known, or may be behind a script.
 */
static bool is_taken_on_trust(const struct symbol *symbol) {
  return text_after(symbol->name, "Py") || text_after(symbol->name, "_Py") ||
         is_driver(component_of_symbol(symbol->name));
}

static bool is_exported(struct list tables, const struct symbol *symbol) {
  for (size_t i = 0; i < tables.count; i++)
    if (symbols_export(tables.items[i], symbol))
      return true;
  return false;
}

/* Windows looks for a function only in the DLL that it is imported from. */
static bool is_in_own_library(const struct opening *opening, const struct symbol *symbol) {
  const struct loaded *source = loaded_named(opening->process->held, symbol->library);
  const struct symbols *offered =
      source ? loader_symbols(opening->process->loader, source->object->path) : NULL;
  return !offered || symbols_export(offered, symbol);
}

/* The library that an unversioned symbol was meant to come from, where its name tells. */
static const struct loaded *likely_source(const struct opening *opening,
                                          const struct symbol *symbol) {
  const struct component *component = component_of_symbol(symbol->name);
  for (size_t i = 0; component && i < opening->scope.count; i++) {
    const struct loaded *loaded = opening->scope.items[i];
    if (component_of_library(path_name(loaded->name)) == component)
      return loaded;
  }
  return NULL;
}

static const struct load_failure *bind_symbols(const struct opening *opening,
                                               const struct loaded *user, struct list tables) {
  struct loader *loader = opening->process->loader;
  const struct symbols *own = loader_symbols(loader, user->object->path);
  for (size_t i = 0; own && i < own->imports.count; i++) {
    const struct symbol *symbol = own->imports.items[i];
    if (own->format == FORMAT_PE ? is_in_own_library(opening, symbol)
                                 : is_exported(tables, symbol) || is_taken_on_trust(symbol))
      continue;
    const struct loaded *source = symbol->library
                                      ? loaded_named(opening->process->held, symbol->library)
                                      : likely_source(opening, symbol);
    const struct symbols *offered = source ? loader_symbols(loader, source->object->path) : NULL;
    bool lacks_version =
        symbol->version && offered && !text_listed(offered->versions, symbol->version);
    return fail(opening, (struct load_failure){
                             lacks_version ? "version" : "symbol", user->object->path,
                             source ? path_name(source->name) : symbol->library, source, symbol});
  }
  return NULL;
}

/* Binds the objects from `first_new` on; the earlier ones were bound when they were loaded. */
static const struct load_failure *bind(const struct opening *opening, size_t first_new) {
  struct imagined *process = opening->process;
  struct list visible = {0}, tables = {0};
  list_extend(process->loader->arena, &visible, opening->scope);
  list_extend(process->loader->arena, &visible, process->global);
  for (size_t i = 0; i < visible.count; i++) {
    const struct loaded *loaded = visible.items[i];
    const struct symbols *symbols = loader_symbols(process->loader, loaded->object->path);
    if (symbols)
      list_add(process->loader->arena, &tables, symbols);
  }
  const struct load_failure *failure = NULL;
  for (size_t i = process->held.count; i-- > first_new && !failure;)
    failure = bind_symbols(opening, process->held.items[i], tables);
  return failure;
}

const struct load_failure *imagined_open(struct imagined *process, const char *name, bool global) {
  struct opening opening = {process, {0}};
  size_t held_before = process->held.count;
  const struct load_failure *failure = add(&opening, name, process->program);
  if (!failure)
    failure = add_dependencies(&opening);
  if (!failure)
    failure = bind(&opening, held_before);
  if (failure)
    process->held.count = held_before;
  for (size_t i = 0; global && !failure && i < opening.scope.count; i++)
    if (!is_listed(process->global, opening.scope.items[i]))
      list_add(process->loader->arena, &process->global, opening.scope.items[i]);
  return failure;
}

struct imagined *imagined_new(struct arena *arena, const char *program, const char *library_path) {
  struct imagined *process = arena_alloc(arena, sizeof *process);
  process->loader = loader_new(arena);
  process->loader->library_path = library_path;
  if (program && !imagined_open(process, program, true))
    process->program = list_first(process->held);
  struct list preloaded = process->loader->preloaded;
  for (size_t i = 0; i < preloaded.count; i++)
    if (*(const char *)preloaded.items[i])
      imagined_open(process, preloaded.items[i], true);
  for (size_t i = 0; !process->program && in_any_program[i]; i++)
    imagined_open(process, in_any_program[i], true);
  return process;
}
