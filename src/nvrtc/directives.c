#include "nvrtc/directives.h"

const char *lines_spliced(struct arena *arena, const char *contents) {
  char *text = text_copy(arena, contents), *to = text;
  for (const char *from = text; *from;) {
    const char *end = *from == '\\' ? from + 1 + strspn(from + 1, " \t") : "";
    if (*end == '\r' || *end == '\n')
      from = end + (text_after(end, "\r\n") ? 2 : 1);
    else
      *to++ = *from++;
  }
  *to = 0;
  return text;
}

const char *next_line(const char *line) {
  line += strcspn(line, "\n");
  return line + (*line == '\n');
}

const char *after_directive(const char *line, const char *word) {
  const char *rest = text_after(line + strspn(line, " \t"), "#");
  rest = rest ? text_after(rest + strspn(rest, " \t"), word) : NULL;
  return rest ? rest + strspn(rest, " \t") : "";
}

size_t header_name_length(const char *open) {
  if (*open != '"' && *open != '<')
    return 0;
  size_t length = strcspn(open + 1, *open == '"' ? "\"\n" : ">\n");
  return open[length + 1] == '"' || open[length + 1] == '>' ? length : 0;
}
