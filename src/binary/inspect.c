#include "binary/inspect.h"

#include "binary/formats.h"
#include "binary/image.h"
#include "binary/pe.h"
#include "binary/search.h"
#include "binary/sections.h"

#include <stdlib.h>

#define ARCHIVE_MAGIC "!<arch>\n"

static const char truncated[] = "is truncated or damaged";

static void add_span(struct arena *arena, struct list *spans, struct span span) {
  list_add(arena, spans, memcpy(arena_reserve(arena, sizeof span), &span, sizeof span));
}

/* Fatbins one after the other, with zeroes between them. */
static void read_fatbins(struct contents *contents, struct span span, enum place place) {
  while (span.start < span.end && !contents->problem) {
    char start[64] = {0};
    uint64_t end = read_fatbin(contents, span, place);
    size_t size = span.end - span.start < sizeof start ? span.end - span.start : sizeof start,
           zeroes = 0;
    if (!end && contents_read(contents, span, span.start, start, size))
      while (zeroes < size && !start[zeroes])
        zeroes++;
    if (!end && !zeroes)
      contents_fail(contents, "has GPU code that is truncated or damaged");
    span.start = end ? end : span.start + zeroes;
  }
}

/* `read` gets the section, if it holds fatbins. */
static void read_section(struct contents *contents, const char *name, struct span file,
                         struct span section, struct list *read) {
  bool runs = text_has_word(".nv_fatbin .nv_fatb", name); /* Windows cuts a name at eight letters */
  if (!runs && !text_has_word("__nv_relfatbin __nv_rel", name))
    return;
  if (section.end < section.start ||
      !span_holds(file, section.start, section.end - section.start)) {
    contents_fail(contents, "has GPU code past its end, so it is truncated");
    return;
  }
  struct span fatbins = {file.start + section.start, file.start + section.end};
  if (!contents->searching)
    read_fatbins(contents, fatbins, runs ? PLACE_CODE : PLACE_RELOCATABLE);
  add_span(contents->arena, read, fatbins);
}

/* A table that the linker wrote, in which no file can be embedded. */
static bool is_linkers(const struct elf_section *section, const char *name) {
  return section->type != SECTION_NO_BITS &&
         text_has_word(".rela.dyn .eh_frame .eh_frame_hdr", name);
}

static void read_elf(struct contents *contents, struct span span, struct list *read) {
  struct guard *scratch = arena_nested(contents->arena); /* an archive has thousands of tables */
  struct sections sections = {.arena = scratch->resource, .file = contents->file, .span = span};
  if (!sections_read(&sections))
    contents_fail(contents, truncated);
  contents->is_uncharted |= !sections.count;
  for (size_t i = 1; i < sections.count && !contents->problem; i++) {
    const struct elf_section *section = &sections.items[i];
    const char *name = section_name(&sections, section);
    if (!name)
      contents_fail(contents, truncated);
    else if (is_linkers(section, name) &&
             span_holds(span, span.start + section->offset, section->size))
      add_span(contents->arena, read,
               (struct span){span.start + section->offset,
                             span.start + section->offset + section->size});
    else if (section->type != SECTION_NO_BITS)
      read_section(contents, name, span,
                   (struct span){section->offset, section->offset + section->size}, read);
  }
  guard_release(scratch);
}

static void read_pe(struct contents *contents, struct list *read) {
  const struct pe_file *pe = pe_open(contents->arena, contents->file);
  if (!pe)
    contents_fail(contents, truncated);
  for (size_t i = 0; pe && i < pe->section_count && !contents->problem; i++) {
    const struct pe_section *section = &pe->sections[i];
    read_section(contents, text_slice(contents->arena, section->name, sizeof section->name),
                 (struct span){0, contents->file->size}, pe_span(section), read);
  }
}

static void read_members(struct contents *contents, struct list *read) {
  struct span whole = {0, contents->file->size};
  for (uint64_t at = strlen(ARCHIVE_MAGIC); at < whole.end && !contents->problem;) {
    struct {
      char name_and_owner[48], size[10], end[2];
    } header;
    char digits[sizeof header.size + 1] = {0}, magic[sizeof ELF_MAGIC] = {0};
    if (!contents_read(contents, whole, at, &header, sizeof header) || header.end[0] != '`') {
      contents_fail(contents, truncated);
      return;
    }
    uint64_t size = strtoull(memcpy(digits, header.size, sizeof header.size), NULL, 10);
    struct span member = {at + sizeof header, at + sizeof header + size};
    if (!span_holds(whole, member.start, size))
      contents_fail(contents, truncated);
    else if (contents_read(contents, member, member.start, magic, strlen(ELF_MAGIC)) &&
             text_equal(magic, ELF_MAGIC))
      read_elf(contents, member, read);
    else /* the archive's own tables have names such as "/" and "/SYM64/" */
      contents->has_unread_part |=
          *header.name_and_owner != '/' || is_digit(header.name_and_owner[1]);
    at = member.end + member.end % 2;
  }
}

static int by_start(const void *a, const void *b) {
  uint64_t x = (*(struct span *const *)a)->start, y = (*(struct span *const *)b)->start;
  return (x > y) - (x < y);
}

static void search_between(struct contents *contents, struct list read) {
  struct list gaps = {0};
  uint64_t start = 0;
  add_span(contents->arena, &read, (struct span){contents->file->size, contents->file->size});
  list_sort(read, by_start);
  for (size_t i = 0; i < read.count; i++) {
    const struct span *span = read.items[i];
    add_span(contents->arena, &gaps, (struct span){start, span->start});
    start = span->end > start ? span->end : start;
  }
  search_spans(contents, gaps);
}

/* Code in these cannot be seen, so none may be said to be absent. */
static const char *packing_of(const struct file *file) {
  static const char compressed[] = "is compressed; unpack it first",
                    image[] = "is a container's image; unpack it first";
  static const struct {
    uint64_t offset;
    const char *mark, *problem;
  } packings[] = {
      {0, "PK\3\4", compressed},
      {0, "\x1f\x8b", compressed},
      {0, "\3757zXZ", compressed},
      {0, "\x28\xb5\x2f\xfd", compressed},
      {0, "BZh", compressed},
      {0, "!<thin>\n", "is a thin archive; name its objects"},
      {0, "hsqs", image},
      {32, "SIF_MAGIC", image},
      {257, "ustar", "is a tar archive, as a saved image is; unpack it first"},
  };
  for (size_t i = 0; i < COUNT_OF(packings); i++) {
    char found[16] = {0};
    file_read(file, packings[i].offset, found, strlen(packings[i].mark));
    if (text_equal(found, packings[i].mark))
      return packings[i].problem;
  }
  return NULL;
}

/* Text has no zero in it. Any other format may be a compressed one. */
static void read_other(struct contents *contents) {
  uint64_t size = contents->file->size;
  contents_fail(contents, size ? packing_of(contents->file) : "is empty");
  contents->has_unread_part =
      !contents->problem && file_search(contents->file, 0, size, "", 1) < size;
}

bool may_hold_code(const char *name, struct bytes start) {
  static const char *const marks[] = {ELF_MAGIC, ARCHIVE_MAGIC, FATBIN_MAGIC};
  for (size_t i = 0; i < COUNT_OF(marks); i++)
    if (start.size >= strlen(marks[i]) && memcmp(start.data, marks[i], strlen(marks[i])) == 0)
      return true;
  return text_ends(name, ".ptx") || file_name_matches("*.[dD][lL][lL]", name) ||
         file_name_matches("*.[eE][xX][eE]", name) || file_name_matches("*.[pP][yY][dD]", name);
}

const char *inspect_file(struct contents *contents, const char *path) {
  enum { SHORTEST_RECORD = 4 };
  union {
    struct elf_header header;
    char text[sizeof(struct elf_header) + 1];
  } start = {.text = {0}};
  struct list read = {0};
  contents->file = file_open(contents->arena, path);
  if (!contents->file) {
    contents_fail(contents, "cannot be read");
    return "other";
  }
  struct span whole = {0, contents->file->size};
  contents->reads_left = whole.end / SHORTEST_RECORD + MOST_ENTRIES;
  file_read(contents->file, 0, &start, sizeof start.header);
  bool is_elf = text_after(start.text, ELF_MAGIC),
       is_archive = text_after(start.text, ARCHIVE_MAGIC);
  if (is_elf && start.header.machine == ELF_MACHINE_CUDA) {
    if (!read_cubin(contents, whole, PLACE_CODE))
      contents_fail(contents, truncated);
    return "cubin";
  }
  if (text_after(start.text, FATBIN_MAGIC)) {
    read_fatbins(contents, whole, PLACE_CODE);
    return "fatbin";
  }
  if (read_ptx(contents, whole, PLACE_CODE))
    return "ptx";
  bool is_pe = text_after(start.text, PE_MAGIC) && memchr(start.text, 0, sizeof start.header);
  if (is_pe)
    read_pe(contents, &read);
  else if (is_archive)
    read_members(contents, &read);
  else if (is_elf)
    read_elf(contents, whole, &read);
  else
    read_other(contents);
  if (contents->searching)
    search_between(contents, read);
  return is_elf ? "elf" : is_pe ? "pe" : is_archive ? "archive" : "other";
}
