#include "nvrtc/implicit_macros.h"

#include "base/set.h"
#include "nvrtc/directives.h"

enum { LONGEST_NAME = 32 };

static const char name_letters[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

struct needs {
  struct arena *arena;
  const char *definitions;
  struct set named;
  struct list lines;
};

/* Only whole numbers matter in another macro's body, as #if takes no others. */
static void note_names(struct needs *needs, const char *line, bool only_integers) {
  for (size_t length; *line && *line != '\n'; line += length ? length : 1) {
    length = strspn(line, name_letters);
    char wanted[sizeof "\n#define " + LONGEST_NAME + 1] = "\n#define ";
    if (length < 3 || length > LONGEST_NAME || *line > '_')
      continue;
    *(char *)mempcpy(wanted + strlen(wanted), line, length) = ' ';
    const char *found = strstr(needs->definitions, wanted);
    if (!found)
      continue;
    const char *definition = text_slice(needs->arena, found + 1, strcspn(found + 1, "\n"));
    if (!(only_integers && strchr(definition, '.')) &&
        set_add(needs->arena, &needs->named, definition))
      list_add(
          needs->arena, &needs->lines,
          text_format(needs->arena, "#ifndef %.*s\n%s\n#endif\n", (int)length, line, definition));
  }
}

const char *implicit_macros_for(struct arena *arena, const char *macros, struct list texts) {
  struct needs needs = {.arena = arena,
                        .definitions = macros ? strstr(macros, IMPLICIT_MACROS_MARK) : NULL};
  for (size_t i = 0; needs.definitions && i < texts.count; i++)
    for (const char *line = lines_spliced(arena, texts.items[i]); *line; line = next_line(line)) {
      const char *defined = after_directive(line, "define");
      note_names(&needs, after_directive(line, "if"), false);
      note_names(&needs, after_directive(line, "elif"), false);
      note_names(&needs, defined + strspn(defined, name_letters), true);
    }
  return needs.lines.count ? text_format(arena, "%.*s\n%s", (int)(needs.definitions - macros),
                                         macros, text_join(arena, needs.lines, ""))
                           : "";
}
