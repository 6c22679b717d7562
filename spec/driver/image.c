#include "image.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
  INFO_SIZED = 4,
  INFO_MAX_THREADS = 0x05,
  INFO_PARAMETER = 0x17,
  INFO_CLUSTER = 0x3d,
  INFO_PARAMETER_V2 = 0x45
};

static uint64_t number_at(const char *bytes, size_t size) {
  uint64_t number = 0;
  memcpy(&number, bytes, size);
  return number;
}

static long number_after(const char *text, const char *word) {
  const char *at = strstr(text, word);
  return at ? strtol(at + strlen(word), NULL, 10) : 0;
}

static bool is_cubin(const char *image) {
  return strncmp(image, ELFMAG, SELFMAG) == 0;
}

static CUresult fit_cubin(const char *image, size_t *size, const struct gpu *gpu) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  int target = (int)(header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
  size_t sections = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  size_t segments = header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr);
  *size = sections > segments ? sections : segments;
  REQUIRE(header->e_machine == EM_CUDA && header->e_type != ET_REL, CUDA_ERROR_INVALID_IMAGE);
  return target / 10 == gpu->major && target % 10 <= gpu->minor ? CUDA_SUCCESS
                                                                : CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static CUresult fit_ptx(const char *image, size_t *size, const struct gpu *gpu) {
  const char *release = strstr(image, "release ");
  long target = number_after(image, ".target sm_");
  *size = strlen(image) + 1;
  REQUIRE(target, CUDA_ERROR_INVALID_IMAGE);
  REQUIRE(!release || number_after(release, " ") * 1000 + number_after(release, ".") * 10 <=
                          driver_version(),
          CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  return target <= gpu->major * 10 + gpu->minor ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

static CUresult fit(const char *image, size_t *size, const struct gpu *gpu) {
  return is_cubin(image) ? fit_cubin(image, size, gpu) : fit_ptx(image, size, gpu);
}

CUresult image_select(const char **image, size_t *size, const struct gpu *gpu) {
  forbid((uintptr_t)*image % 8 != 0, "an image is not aligned");
  if (strncmp(*image, "\x50\xed\x55\xba", 4) != 0)
    return fit(*image, size, gpu);
  const char *entry = *image + 16, *end = entry + number_at(*image + 8, 8);
  for (; entry < end; entry = *image + number_at(entry + 8, 8)) {
    *image = entry + number_at(entry + 4, 4);
    if (fit(*image, size, gpu) == CUDA_SUCCESS)
      return CUDA_SUCCESS;
  }
  return CUDA_ERROR_NO_BINARY_FOR_GPU;
}

static const Elf64_Shdr *sections_of(const char *image) {
  return (const Elf64_Shdr *)(image + ((const Elf64_Ehdr *)image)->e_shoff);
}

static const Elf64_Shdr *section(const char *image, const char *prefix, const char *name) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  const Elf64_Shdr *sections = sections_of(image);
  for (size_t i = 0; i < header->e_shnum; i++) {
    const char *title = image + sections[header->e_shstrndx].sh_offset + sections[i].sh_name;
    if (strncmp(title, prefix, strlen(prefix)) == 0 && strcmp(title + strlen(prefix), name) == 0)
      return &sections[i];
  }
  return NULL;
}

static bool cubin_function(const char *image, const char *name, struct function *function) {
  const Elf64_Shdr *info = section(image, ".nv.info.", name),
                   *shared = section(image, ".nv.shared.", name);
  function->static_shared = shared ? (int)shared->sh_size : 0;
  for (size_t at = 0; info && at < info->sh_size;) {
    const char *record = image + info->sh_offset + at;
    at += 4 + (record[0] == INFO_SIZED ? number_at(record + 2, 2) : 0);
    if (record[1] == INFO_MAX_THREADS)
      function->max_threads = (int)number_at(record + 4, 4);
    if (record[1] == INFO_CLUSTER)
      memcpy(function->cluster, record + 4, sizeof function->cluster);
    if (record[1] == INFO_PARAMETER || record[1] == INFO_PARAMETER_V2) {
      uint64_t packed = number_at(record + 12, 4);
      function->sizes[number_at(record + 8, 2) % MOST_PARAMETERS] =
          record[1] == INFO_PARAMETER ? packed >> 18 : packed & 0xffff;
      function->count++;
    }
  }
  return info;
}

/* The size of a declaration such as ".param .align 4 .b8 name[12]" that is alone in `line`. */
static size_t declared_size(const char *line) {
  size_t bits = 0;
  for (const char *dot = line; !bits && (dot = strchr(dot, '.')); dot++)
    bits = strchr("bsuf", dot[1]) ? strtoul(dot + 2, NULL, 10) : 0;
  return bits / 8 * (strchr(line, '[') ? (size_t)number_after(line, "[") : 1);
}

static const char *next_line(const char *text, char line[512]) {
  size_t length = strcspn(text, "\n");
  (void)snprintf(line, 512, "%.*s", (int)length, text);
  return text[length] ? text + length + 1 : NULL;
}

static bool ptx_function(const char *image, const char *name, struct function *function) {
  char line[512];
  (void)snprintf(line, sizeof line, ".entry %s(", name);
  const char *entry = strstr(image, line);
  for (const char *text = entry; text && (text = next_line(text, line)) && line[0] != '{';) {
    if (strstr(line, ".param "))
      function->sizes[function->count++ % MOST_PARAMETERS] = declared_size(line);
    char *sides = strstr(line, ".reqnctapercluster ");
    for (int i = 0; sides && i < 3; i++)
      function->cluster[i] = (int)strtol(sides + strcspn(sides, "0123456789"), &sides, 10);
    if (strstr(line, ".maxntid "))
      function->max_threads = (int)number_after(line, ".maxntid ");
  }
  return entry;
}

bool image_function(const char *image, const char *name, struct function *function) {
  *function = (struct function){.max_threads = 1024};
  (void)snprintf(function->name, sizeof function->name, "%s", name);
  bool found = (is_cubin(image) ? cubin_function : ptx_function)(image, name, function);
  function->allowed_shared = (48 << 10) - function->static_shared;
  return found;
}

size_t image_global_size(const char *image, const char *name) {
  const Elf64_Shdr *table = is_cubin(image) ? section(image, ".symtab", "") : NULL;
  for (size_t i = 0; table && i < table->sh_size / sizeof(Elf64_Sym); i++) {
    const Elf64_Sym *symbol = (const Elf64_Sym *)(image + table->sh_offset) + i;
    const char *title = image + sections_of(image)[table->sh_link].sh_offset + symbol->st_name;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC && strcmp(title, name) == 0)
      return symbol->st_size;
  }
  char line[512];
  for (const char *text = image; !table && (text = next_line(text, line));) {
    const char *at = strstr(line, ".align ") && !strstr(line, ".param") ? strstr(line, name) : NULL;
    if (at && at[-1] == ' ' && strchr("[; ", at[strlen(name)]))
      return declared_size(line);
  }
  return 0;
}
