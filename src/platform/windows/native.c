#include "native.h"

#include "platform/encoding.h"
#include "platform/locks.h"

#include <stdlib.h>

#if defined(_MSC_VER)
#define _Thread_local __declspec(thread)
#endif

const char *last_error(void) {
  static _Thread_local char text[256];
  DWORD flags =
      FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  DWORD length = FormatMessageA(flags, NULL, GetLastError(), 0, text, sizeof text, NULL);
  while (length && strchr(". ", text[length - 1]))
    length--;
  text[length] = '\0';
  return length ? text : "unknown error";
}

char *with_slashes(char *text, char from, char to) {
  for (char *at = text; *at;
       at = CharNextA(at)) /* in some code pages, a letter ends in that byte */
    if (*at == from)
      *at = to;
  return text;
}

void close_handle(void *handle) {
  CloseHandle(handle);
}

const char *system_folder(struct arena *arena) {
  char *folder = arena_alloc(arena, MAX_PATH + 1);
  GetSystemDirectoryA(folder, MAX_PATH);
  return with_slashes(folder, '\\', '/');
}

int higher_version_first(const void *a, const void *b) {
  char *x = *(char *const *)a, *y = *(char *const *)b;
  while (*x || *y) {
    bool numbers = is_digit(*x) && is_digit(*y);
    unsigned long long left = numbers ? strtoull(x, &x, 10) : (unsigned char)*x++;
    unsigned long long right = numbers ? strtoull(y, &y, 10) : (unsigned char)*y++;
    if (left != right)
      return left < right ? 1 : -1;
  }
  return 0;
}

static SRWLOCK locks[LOCK_OLD_NVRTC + 1]; /* all zeroes is a free one */

void lock_take(enum lock lock) {
  AcquireSRWLockExclusive(&locks[lock]);
}

void lock_release(enum lock lock) {
  ReleaseSRWLockExclusive(&locks[lock]);
}

static SRWLOCK captures;

void captures_lock(bool to_change) {
  (to_change ? AcquireSRWLockExclusive : AcquireSRWLockShared)(&captures);
}

void captures_unlock(bool to_change) {
  (to_change ? ReleaseSRWLockExclusive : ReleaseSRWLockShared)(&captures);
}

struct bytes text_from_utf16(struct arena *arena, struct bytes text) {
  const unsigned char *bytes = (const unsigned char *)text.data;
  size_t count = text.size / 2, low = text.size && bytes[0] == 0xfe;
  wchar_t *wide = arena_reserve(arena, text.size);
  for (size_t i = 0; i < count; i++)
    wide[i] = (wchar_t)(bytes[2 * i + low] | bytes[2 * i + 1 - low] << 8);
  char *narrow = arena_reserve(arena, 3 * count);
  int size = WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, (int)count, narrow,
                                 (int)(3 * count), NULL, NULL);
  return (struct bytes){size && text.size % 2 == 0 ? narrow : NULL, (size_t)size};
}

/* As the C runtime reads it back: backslashes are doubled only before a quote. */
static const char *quoted(struct arena *arena, const char *word) {
  char *text = arena_alloc(arena, 2 * strlen(word) + 3), *end = text;
  *end++ = '"';
  for (; *word; word++) {
    char after_backslashes = word[strspn(word, "\\")];
    if (*word == '"' || (*word == '\\' && (after_backslashes == '"' || !after_backslashes)))
      *end++ = '\\';
    *end++ = *word;
  }
  *end = '"';
  return text;
}

char *command_line(struct arena *arena, struct list arguments) {
  struct list words = {0};
  for (size_t i = 0; i < arguments.count; i++) {
    const char *word = arguments.items[i]; /* cmd takes no quotes around its own options */
    list_add(arena, &words, *word && !strpbrk(word, " \t\n\"") ? word : quoted(arena, word));
  }
  return text_join(arena, words, " ");
}
