#include "nvrtc/entry.h"

#include "nvrtc/digest.h"

#include <inttypes.h>

struct writer {
  struct arena *arena;
  struct list fields; /* of struct bytes */
  size_t size;
};

static void put(struct writer *writer, struct bytes field) {
  list_add(writer->arena, &writer->fields,
           memcpy(arena_alloc(writer->arena, sizeof field), &field, sizeof field));
  writer->size += sizeof(uint64_t) + field.size + 1;
}

static void put_text(struct writer *writer, const char *text) {
  put(writer, (struct bytes){text, strlen(text)});
}

static void put_list(struct writer *writer, struct list texts) {
  put_text(writer, text_format(writer->arena, "%zu", texts.count));
  for (size_t i = 0; i < texts.count; i++)
    put_text(writer, texts.items[i]);
}

static struct bytes sealed(const struct writer *writer) {
  char *data = arena_alloc(writer->arena, DIGEST_LENGTH + writer->size),
       *end = data + DIGEST_LENGTH;
  for (size_t i = 0; i < writer->fields.count; i++) {
    const struct bytes *field = writer->fields.items[i];
    end = mempcpy(end, &(uint64_t){field->size}, sizeof(uint64_t));
    end = (char *)mempcpy(end, field->data, field->size) + 1;
  }
  memcpy(data, digest_of(writer->arena, (struct bytes){data + DIGEST_LENGTH, writer->size}),
         DIGEST_LENGTH);
  return (struct bytes){data, DIGEST_LENGTH + writer->size};
}

struct bytes entry_write(struct arena *arena, const struct entry *entry) {
  struct writer writer = {.arena = arena};
  put_text(&writer, entry->key);
  put_text(&writer, entry->compiled.ptx);
  put_text(&writer, entry->compiled.log);
  put(&writer, entry->compiled.cubin);
  put(&writer, entry->compiled.lto);
  put_list(&writer, entry->compiled.notes);
  put_list(&writer, entry->includes.contents);
  put_list(&writer, entry->includes.stamps);
  put_text(&writer, entry->includes.libraries ? entry->includes.libraries : "");
  put_text(&writer, entry->includes.libraries ? entry->includes.libraries_stamp : "");
  return sealed(&writer);
}

/* Takes a field off the front of `rest`, whose data becomes NULL if it has none. */
static struct bytes take(struct bytes *rest) {
  uint64_t size = 0;
  if (rest->size > sizeof size)
    memcpy(&size, rest->data, sizeof size);
  if (rest->size <= sizeof size || size >= rest->size - sizeof size ||
      rest->data[sizeof size + size]) {
    *rest = (struct bytes){NULL, 0};
    return (struct bytes){"", 0};
  }
  struct bytes field = {rest->data + sizeof size, size};
  *rest = (struct bytes){field.data + size + 1, rest->size - sizeof size - size - 1};
  return field;
}

static struct list take_list(struct arena *arena, struct bytes *rest) {
  struct list texts = {0};
  for (uintmax_t count = strtoumax(take(rest).data, NULL, 10); count && rest->data; count--)
    list_add(arena, &texts, take(rest).data);
  return texts;
}

bool entry_read(struct arena *arena, struct bytes bytes, struct entry *entry) {
  if (bytes.size < DIGEST_LENGTH)
    return false;
  struct bytes rest = {bytes.data + DIGEST_LENGTH, bytes.size - DIGEST_LENGTH};
  if (memcmp(bytes.data, digest_of(arena, rest), DIGEST_LENGTH) != 0)
    return false;
  *entry = (struct entry){.key = take(&rest).data};
  entry->compiled.ptx = take(&rest).data;
  entry->compiled.log = take(&rest).data;
  entry->compiled.cubin = take(&rest);
  entry->compiled.lto = take(&rest);
  entry->compiled.notes = take_list(arena, &rest);
  entry->includes.contents = take_list(arena, &rest);
  entry->includes.stamps = take_list(arena, &rest);
  entry->includes.libraries = take(&rest).data;
  entry->includes.libraries_stamp = take(&rest).data;
  return rest.data && !rest.size;
}
