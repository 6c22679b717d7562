#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

char *text_slice(struct arena *arena, const char *text, size_t length) {
  return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *text_copy(struct arena *arena, const char *text) {
  return text_slice(arena, text, strlen(text));
}

char *text_format(struct arena *arena, const char *format, ...) {
  char usual[256];
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(usual, sizeof usual, format, arguments) + 1;
  va_end(arguments);
  char *text = arena_alloc(arena, size ? size : 1);
  if (size <= sizeof usual)
    return memcpy(text, usual, size);
  va_start(arguments, format);
  (void)vsnprintf(text, size, format, arguments);
  va_end(arguments);
  return text;
}

char *text_replace(struct arena *arena, const char *text, const char *old, const char *new) {
  struct list pieces = {0};
  for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
    list_add(arena, &pieces, text_slice(arena, text, (size_t)(at - text)));
  list_add(arena, &pieces, text);
  return text_join(arena, pieces, new);
}

char *text_join(struct arena *arena, struct list strings, const char *separator) {
  size_t size = 1;
  for (size_t i = 0; i < strings.count; i++)
    size += strlen(strings.items[i]) + strlen(separator);
  char *joined = arena_alloc(arena, size), *end = joined;
  for (size_t i = 1; i < 2 * strings.count; i++) {
    const char *piece = i % 2 ? strings.items[i / 2] : separator;
    size_t length = strlen(piece);
    end = (char *)memcpy(end, piece, length + 1) + length;
  }
  return joined;
}

struct list text_split(struct arena *arena, const char *text, const char *separators) {
  struct list pieces = {0};
  if (!text || !*text)
    return pieces;
  for (char *piece = text_copy(arena, text), *end;; piece = end + 1) {
    list_add(arena, &pieces, piece);
    end = piece + strcspn(piece, separators);
    if (!*end)
      return pieces;
    *end = '\0';
  }
}

char *text_field(struct arena *arena, const char *text, const char *key) {
  for (const char *line = text; line && *line; line += strspn(line, "\r\n")) {
    const char *value = text_after(line, key);
    line += strcspn(line, "\r\n");
    if (!value)
      continue;
    value += strspn(value, " \t");
    while (line > value && strchr(" \t", line[-1]))
      line--;
    return text_slice(arena, value, (size_t)(line - value));
  }
  return NULL;
}

const char *text_after(const char *text, const char *prefix) {
  size_t length = strlen(prefix);
  return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends(const char *text, const char *suffix) {
  size_t length = strlen(text), wanted = strlen(suffix);
  return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

bool text_equal(const char *a, const char *b) {
  return a && b && strcmp(a, b) == 0;
}

const char *text_after_folded(const char *text, const char *prefix) {
  for (; *prefix; text++, prefix++)
    if (lower_case(*text) != lower_case(*prefix))
      return NULL;
  return text;
}

bool text_equal_folded(const char *a, const char *b) {
  const char *rest = a && b ? text_after_folded(a, b) : NULL;
  return rest && !*rest;
}

const char *bytes_find(struct bytes bytes, const char *text) {
  size_t length = strlen(text);
  for (size_t at = 0; at + length <= bytes.size; at++)
    if (memcmp(bytes.data + at, text, length) == 0)
      return bytes.data + at;
  return NULL;
}

bool text_listed(struct list strings, const char *text) {
  for (size_t i = 0; i < strings.count; i++)
    if (text_equal(strings.items[i], text))
      return true;
  return false;
}

bool text_has_word(const char *words, const char *word) {
  while (words && *words) {
    size_t length = strcspn(words, " ");
    if (length == strlen(word) && strncmp(words, word, length) == 0)
      return true;
    words += length + (words[length] == ' ');
  }
  return false;
}

char *path_join(struct arena *arena, const char *folder, const char *name) {
  return text_format(arena, "%s%s%s", folder, text_ends(folder, "/") ? "" : "/", name);
}

char *path_folder(struct arena *arena, const char *path) {
  const char *slash = strrchr(path, '/');
  if (!slash)
    return text_copy(arena, ".");
  return text_slice(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}
