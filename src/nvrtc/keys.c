#include "nvrtc/keys.h"

#include "nvrtc/digest.h"
#include "nvrtc/entry.h"
#include "platform/files.h"

static void add_number(struct digest *key, uint64_t number) {
  digest_add(key, (struct bytes){(const char *)&number, sizeof number});
}

static void add_text(struct digest *key, const char *text) {
  digest_add(key, (struct bytes){text, text ? strlen(text) : 0});
}

static void add_list(struct digest *key, struct list texts) {
  add_number(key, texts.count);
  for (size_t i = 0; i < texts.count; i++)
    add_text(key, texts.items[i]);
}

/* Installing replaces files, and so also changes the time of their folder. */
static void add_installed(struct digest *key, const char *path) {
  struct file_info info = file_info(path);
  add_text(key, path);
  add_number(key, info.size);
  add_number(key, (uint64_t)info.modified);
}

const char *key_of_compile(struct arena *arena, const struct compile_request *request) {
  struct digest *key = digest_begin(arena);
  const char *const texts[] = {ENTRY_FORMAT,    request->versions,       request->source,
                               request->name,   request->before,         request->after,
                               request->folder, request->implicit_macros};
  const struct list lists[] = {request->options, request->given_names, request->given_texts,
                               request->user_folders, request->expressions};
  for (size_t i = 0; i < COUNT_OF(texts); i++)
    add_text(key, texts[i]);
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    add_list(key, lists[i]);
  digest_add(key, request->stand_ins);
  add_installed(key, request->compiler);
  add_installed(key, request->companion ? request->companion : "");
  for (size_t i = 0; i < request->toolkit_folders.count; i++)
    add_installed(key, request->toolkit_folders.items[i]);
  return digest_end(arena, key);
}

const char *key_of_link(struct arena *arena, const struct link_request *request) {
  struct digest *key = digest_begin(arena);
  add_text(key, ENTRY_FORMAT);
  add_installed(key, request->library);
  add_list(key, request->options);
  for (size_t i = 0; i < request->inputs.count; i++) {
    const struct link_input *input = request->inputs.items[i];
    add_number(key, input->kind);
    add_text(key, input->name);
    digest_add(key, input->bytes);
  }
  return digest_end(arena, key);
}
