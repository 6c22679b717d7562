#include "binary/elf.h"

#include "base/text.h"
#include "binary/sections.h"
#include "host.h"

enum { MAX_DYNAMIC_ENTRIES = 4096 };

/* The loader reads segments and not sections, so the description of a file does too. */
struct reader {
  struct arena *arena;
  const struct file *file;
  struct elf_segment *segments;
  size_t count;
  uint64_t window_start; /* the names of a file's libraries lie together, so one read serves many */
  size_t window_size;
  char window[1024];
};

static const char *string_at(struct reader *reader, uint64_t offset) {
  if (offset - reader->window_start >= reader->window_size) {
    reader->window_start = offset;
    reader->window_size = file_read(reader->file, offset, reader->window, sizeof reader->window);
  }
  size_t place = offset - reader->window_start;
  return memchr(reader->window + place, '\0', reader->window_size - place)
             ? text_copy(reader->arena, reader->window + place)
             : string_in_file(reader->arena, reader->file, offset);
}

static uint64_t offset_of(const struct reader *reader, uint64_t address) {
  for (size_t i = 0; i < reader->count; i++) {
    const struct elf_segment *segment = &reader->segments[i];
    if (segment->type == SEGMENT_LOAD && address - segment->address < segment->file_size)
      return segment->offset + (address - segment->address);
  }
  return reader->file->size;
}

static void read_dynamic(struct reader *reader, const struct elf_segment *segment,
                         struct object *object) {
  size_t most = segment->file_size / sizeof(struct elf_dynamic), count = 0;
  most = most < MAX_DYNAMIC_ENTRIES ? most : MAX_DYNAMIC_ENTRIES;
  struct elf_dynamic *entries = arena_alloc(reader->arena, most * sizeof *entries);
  file_read(reader->file, segment->offset, entries, most * sizeof *entries);
  uint64_t strings = reader->file->size;
  for (; count < most && entries[count].tag != DYNAMIC_END; count++)
    if (entries[count].tag == DYNAMIC_STRINGS)
      strings = offset_of(reader, entries[count].value);
  for (const struct elf_dynamic *entry = entries; entry < entries + count; entry++) {
    uint64_t string = strings + entry->value;
    if (entry->tag == DYNAMIC_NEEDED)
      list_add(reader->arena, &object->needed, string_at(reader, string));
    else if (entry->tag == DYNAMIC_SONAME)
      object->soname = string_at(reader, string);
    else if (entry->tag == DYNAMIC_RPATH)
      object->rpath = string_at(reader, string);
    else if (entry->tag == DYNAMIC_RUNPATH)
      object->runpath = string_at(reader, string);
    else if (entry->tag == DYNAMIC_MORE_FLAGS)
      object->no_default = entry->value & FLAG_NO_DEFAULT_LIBRARIES;
  }
}

static enum object_state describe(struct reader *reader, struct object *object) {
  struct elf_header header = {0};
  struct span whole = {0, reader->file->size};
  size_t got = file_read(reader->file, 0, &header, sizeof header);
  if (got < sizeof header)
    return OBJECT_TRUNCATED;
  if (header.bits != ELF_64_BITS || header.byte_order != ELF_LITTLE_ENDIAN)
    return OBJECT_FOREIGN;
  size_t size = header.segment_count * sizeof *reader->segments;
  reader->count = header.segment_count;
  reader->segments = arena_alloc(reader->arena, size);
  if (file_read(reader->file, header.segments_offset, reader->segments, size) < size)
    return OBJECT_TRUNCATED;
  bool has_dynamic = false;
  for (size_t i = 0; i < reader->count; i++) {
    const struct elf_segment *segment = &reader->segments[i];
    if (segment->file_size && !span_holds(whole, segment->offset, segment->file_size))
      return OBJECT_TRUNCATED;
    if (segment->type == SEGMENT_DYNAMIC && !has_dynamic)
      read_dynamic(reader, segment, object);
    has_dynamic |= segment->type == SEGMENT_DYNAMIC;
    object->program |= segment->type == SEGMENT_INTERPRETER;
  }
  return header.machine == HOST_ELF_MACHINE ? OBJECT_USABLE : OBJECT_FOREIGN;
}

enum object_state elf_describe(struct arena *arena, const struct file *file,
                               struct object *object) {
  return describe(&(struct reader){.arena = arena, .file = file}, object);
}

struct span elf_section(struct arena *arena, const struct file *file, const char *name) {
  struct sections sections = {.arena = arena, .file = file, .span = {0, file->size}};
  sections_read(&sections);
  for (size_t i = 0; i < sections.count; i++) {
    const struct elf_section *section = &sections.items[i];
    if (text_equal(section_name(&sections, section), name) && sections_hold(&sections, section))
      return (struct span){section->offset, section->offset + section->size};
  }
  return (struct span){0, 0};
}
