#include "binary/dynamic_tables.h"

#include "binary/elf.h"

enum { STRINGS, SYMBOLS, GNU_HASH, HASH, VERSIONS, DEFINED, NEEDED, RELOCATIONS, TABLES };

static const struct {
  uint64_t tag;
  uint32_t type;
} kinds[TABLES] = {
    [STRINGS] = {DYNAMIC_STRINGS, 0},
    [SYMBOLS] = {DYNAMIC_SYMBOLS, SECTION_DYNAMIC_SYMBOLS},
    [GNU_HASH] = {DYNAMIC_GNU_HASH, SECTION_GNU_HASH},
    [HASH] = {DYNAMIC_HASH, 0},
    [VERSIONS] = {DYNAMIC_SYMBOL_VERSIONS, SECTION_SYMBOL_VERSIONS},
    [DEFINED] = {DYNAMIC_DEFINED_VERSIONS, SECTION_DEFINED_VERSIONS},
    [NEEDED] = {DYNAMIC_NEEDED_VERSIONS, SECTION_NEEDED_VERSIONS},
    [RELOCATIONS] = {DYNAMIC_RELOCATIONS, 0}, /* only as the end of the table before it */
};

static void shorten(struct elf_section *table, uint64_t size) {
  table->size = size < table->size ? size : table->size;
}

static uint32_t word_at(const struct sections *sections, const struct elf_section *table,
                        uint64_t index) {
  uint32_t word = 0;
  if (index < table->size / sizeof word)
    file_read(sections->file, table->offset + index * sizeof word, &word, sizeof word);
  return word;
}

/* Only a hash table tells how many symbols there are. 0 if none does. */
static uint64_t count_symbols(const struct sections *sections) {
  const struct elf_section *table = &sections->items[GNU_HASH];
  if (!table->size)
    return word_at(sections, &sections->items[HASH], 1);
  uint64_t buckets = 4 + 2 * (uint64_t)word_at(sections, table, 2), last = 0,
           hashes = buckets + word_at(sections, table, 0), first = word_at(sections, table, 1);
  for (uint64_t at = buckets; at < hashes && at < table->size / sizeof(uint32_t); at++) {
    uint32_t start = word_at(sections, table, at);
    last = start > last ? start : last;
  }
  if (last < first || !last)
    return 0;
  while (hashes + last - first < table->size / sizeof(uint32_t) &&
         !(word_at(sections, table, hashes + last - first) & 1))
    last++;
  return last + 1;
}

void sections_from_dynamic(struct sections *sections) {
  enum { LONGEST_SMALL_TABLE = 1 << 20 };
  const struct elf_layout layout = elf_layout(sections->arena, sections->file);
  struct elf_section *tables = arena_alloc(sections->arena, TABLES * sizeof *tables);
  *sections =
      (struct sections){sections->arena, sections->file, sections->span, tables, TABLES, {"", 0}};
  uint64_t strings_size = 0;
  for (size_t i = 0; i < layout.entry_count; i++) {
    strings_size =
        layout.entries[i].tag == DYNAMIC_STRINGS_SIZE ? layout.entries[i].value : strings_size;
    for (size_t kind = 0; kind < TABLES; kind++)
      if (layout.entries[i].tag == kinds[kind].tag) {
        struct span rest = elf_rest_of_segment(&layout, layout.entries[i].value);
        tables[kind] = (struct elf_section){.type = kinds[kind].type,
                                            .offset = rest.start,
                                            .size = rest.end - rest.start,
                                            .link = STRINGS};
      }
  }
  for (size_t kind = 0; kind < TABLES; kind++)
    for (size_t other = 0; other < TABLES; other++)
      if (tables[other].offset > tables[kind].offset)
        shorten(&tables[kind], tables[other].offset - tables[kind].offset);
  uint64_t count = count_symbols(sections);
  if (count)
    shorten(&tables[SYMBOLS], count * sizeof(struct elf_symbol_entry));
  shorten(&tables[VERSIONS],
          tables[SYMBOLS].size / sizeof(struct elf_symbol_entry) * sizeof(uint16_t));
  shorten(&tables[GNU_HASH], LONGEST_SMALL_TABLE + tables[SYMBOLS].size);
  shorten(&tables[STRINGS], strings_size);
  shorten(&tables[DEFINED], LONGEST_SMALL_TABLE);
  shorten(&tables[NEEDED], LONGEST_SMALL_TABLE);
}
