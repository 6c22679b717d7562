#include "discover/bindings.h"

#include "discover/components.h"
#include "discover/process_model.h"

/* An unversioned symbol may come from any object, as cublasLt's do for those that link cuBLAS. */
static bool exported_elsewhere(struct loader *loader, struct list held, const char *name,
                               const struct symbol *symbol) {
  for (size_t i = 0; i < held.count; i++) {
    const struct loaded *loaded = held.items[i];
    const struct symbols *symbols =
        text_equal(loaded->name, name) ? NULL : loader_symbols(loader, loaded->object->path);
    if (symbols && symbols_export(symbols, symbol))
      return true;
  }
  return false;
}

static void find_missing_symbols(struct loader *loader, struct list held, struct binding *binding) {
  const struct component *component = component_of_library(path_name(binding->name));
  const struct symbols *wanted = loader_symbols(loader, binding->requester);
  for (size_t i = 0; wanted && i < binding->candidates.count; i++) {
    struct candidate *candidate = binding->candidates.items[i];
    const struct symbols *offered = loader_symbols(loader, candidate->path);
    for (size_t k = 0; offered && k < wanted->imports.count; k++) {
      const struct symbol *symbol = wanted->imports.items[k];
      bool expected = symbol->library
                          ? text_equal(symbol->library, binding->name)
                          : component->symbols && name_matches(component->symbols, symbol->name) &&
                                component_of_symbol(symbol->name) == component;
      if (expected && !symbols_export(offered, symbol) &&
          (wanted->format == FORMAT_PE || !exported_elsewhere(loader, held, binding->name, symbol)))
        list_add(loader->arena, &candidate->missing, symbol->name);
    }
  }
}

struct list bindings_of(struct loader *loader, const char *path, struct list off_path) {
  struct process_model process = {.loader = loader};
  struct list bindings = process_model_trace(&process, path);
  for (size_t i = 0; i < bindings.count; i++) {
    loader_add_off_path(loader, bindings.items[i], off_path);
    find_missing_symbols(loader, process.held, bindings.items[i]);
  }
  return bindings;
}
