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

static const char *blanks_start(const char *text, const char *end) {
  while (end > text && (end[-1] == ' ' || end[-1] == '\t'))
    end--;
  return end;
}

static bool comes_after(const char *text, const char *at, const char *mark) {
  return (size_t)(at - text) >= strlen(mark) && text_after(at - strlen(mark), mark);
}

bool next_inclusion(const char *text, const char *keyword, struct inclusion *inclusion) {
  const char *word = strstr(inclusion->argument ? inclusion->argument : text, keyword);
  if (!word)
    return false;
  const char *rest = word + strlen(keyword), *mark_end = blanks_start(text, word);
  bool is_next = text_after(rest, "_next") != NULL;
  rest += is_next ? strlen("_next") : 0;
  rest += strspn(rest, " \t");
  inclusion->kind = INCLUSION_MENTIONED;
  if (*rest == '(' && comes_after(text, word, "_")) {
    inclusion->kind = INCLUSION_TESTED;
  } else if (comes_after(text, mark_end, "#")) {
    const char *line = blanks_start(text, mark_end - 1);
    bool starts_line = line == text || line[-1] == '\n';
    inclusion->kind = starts_line && !is_next ? INCLUSION_PLAIN : INCLUSION_DIRECTED;
  } else if (comes_after(text, mark_end, "%:") || comes_after(text, mark_end, "*/")) {
    inclusion->kind = INCLUSION_DIRECTED;
  }
  inclusion->argument = rest + strspn(rest, "( \t");
  inclusion->name_length = header_name_length(inclusion->argument);
  return true;
}

const char *included_name(struct arena *arena, struct inclusion inclusion) {
  if (inclusion.name_length)
    return text_slice(arena, inclusion.argument + 1, inclusion.name_length);
  return text_slice(arena, inclusion.argument, strcspn(inclusion.argument, " \t\r\n/"));
}
