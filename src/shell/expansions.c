/* What variables and the usual substitutions stand for, where the caller of a script is known. */
#include "platform/files.h"
#include "shell/reader.h"

#include <stdlib.h>

/* The shell or the scheduler gives these their values only as the job starts. */
static bool is_set_later(const char *name) {
  return text_after(name, "SLURM") || text_after(name, "BASH") ||
         text_has_word("CUDA_VISIBLE_DEVICES HOSTNAME TMPDIR RANDOM SECONDS OLDPWD PPID UID EUID "
                       "OSTYPE OPTARG OPTIND PIPESTATUS LINENO _",
                       name);
}

const char *variable_of(struct reader *reader, struct bytes text) {
  const struct caller *caller = reader->caller;
  const struct name *own = name_find(reader, text);
  const char *name = text_slice(reader->arena, text.data, text.size);
  for (size_t i = 0; i < caller->watched.count; i++)
    if (text_equal(caller->watched.items[i], name))
      return text_format(reader->arena, "${%s}", name);
  if (own && own->assigned_at)
    return own->value ? own->value : HOLE;
  for (size_t i = 0; i < caller->variables.count; i++) {
    const char *rest = text_after(caller->variables.items[i], name);
    if (rest && *rest == '=')
      return rest + 1;
  }
  if (text_equal(name, "BASH_SOURCE"))
    return reader->source;
  if (is_set_later(name))
    return HOLE;
  return caller->inherits ? getenv(name) : NULL;
}

const char *path_in_folder(struct reader *reader, const char *path) {
  const char *folder = variable_of(reader, (struct bytes){"PWD", strlen("PWD")});
  if (!is_known_text(path) || is_absolute(path))
    return is_known_text(path) ? path : NULL;
  return is_known_text(folder) ? path_join(reader->arena, folder, path) : NULL;
}

/* Moves `at` past a name, a position or a sign. */
static const char *parameter_at(struct reader *reader, const char **at) {
  const char *start = *at;
  size_t length = name_length(start), position = (size_t)(*start - '1');
  *at += length ? length : 1;
  if (length)
    return variable_of(reader, (struct bytes){start, length});
  if (position < 9)
    return position < reader->arguments.count ? reader->arguments.items[position] : NULL;
  switch (*start) {
  case '0':
    return list_first(reader->caller->arguments);
  case '@':
  case '*':
    return text_join(reader->arena, reader->arguments, (char[]){BREAK, '\0'});
  case '-':
    return "hB"; /* the options of a shell that is not interactive */
  default:
    return HOLE;
  }
}

/* A module, or a file that was not read, may have set any variable. */
static const char *or_unset(const struct reader *reader, const char *value) {
  bool is_sure = reader->caller->inherits && !reader->has_unseen_variables;
  return value ? value : is_sure ? "" : HOLE;
}

/* NOLINTBEGIN(misc-no-recursion): an expansion holds words, and MOST_DEPTH bounds it */
/* From after "${" to the closing brace. */
static const char *in_braces(struct reader *reader, const char *at, const char *end) {
  struct bytes name = {at, name_length(at)};
  const char *value = parameter_at(reader, &at);
  if (text_after(at, "[@]") || text_after(at, "[*]") || text_after(at, "[0]"))
    at += strlen("[@]");
  if (at >= end)
    return or_unset(reader, value);
  bool takes_empty = *at == ':', is_absent = !value || (takes_empty && !*value);
  char sign = at[takes_empty];
  if (!is_absent && (sign == '-' || sign == '=' || sign == '?' || text_after(at, "%/}")))
    return value;
  if (sign != '-' && sign != '=')
    return HOLE;
  at += takes_empty + 1;
  value = value_of(reader, (struct word){{at, (size_t)(end - at)}, false});
  if (sign == '=' && name.size)
    assign(reader, name, value);
  return value;
}

/* Only the commands by which scripts find their own folders are known. */
static const char *substituted(struct reader *reader, const char *at, const char *end) {
  enum { MOST = 4 };
  struct place place = reader->now;
  struct word words[MOST];
  size_t count = 0;
  reader->now.at = at;
  while (count < MOST && (words[count] = read_word(reader)).text.size)
    count += count == 0 || words[count].text.data[0] != '-';
  while (skip_redirection(reader))
    continue;
  bool is_alone = reader->now.at == end;
  bool prints_folder = (skip_text(reader, "&&") || skip_text(reader, ";")) &&
                       skip_text(reader, "pwd") && reader->now.at + strlen(" -P") >= end;
  reader->now = reader->is_lost ? reader->now : place;
  const char *path = count == 2 ? value_of(reader, words[1]) : NULL;
  if (count == 1 && is_alone && is_word(words[0], "pwd"))
    return variable_of(reader, (struct bytes){"PWD", strlen("PWD")});
  if (count == 1 && is_alone && is_word(words[0], "whoami"))
    return variable_of(reader, (struct bytes){"USER", strlen("USER")});
  if (!is_known_text(path))
    return NULL;
  if (is_alone && is_word(words[0], "which") && !strchr(path, '/'))
    return path; /* as a command, it finds the same program */
  if (is_alone && is_word(words[0], "dirname"))
    return strchr(path, '/') ? path_folder(reader->arena, path) : ".";
  bool resolves = is_alone && (is_word(words[0], "realpath") || is_word(words[0], "readlink"));
  path =
      resolves || (prints_folder && is_word(words[0], "cd")) ? path_in_folder(reader, path) : NULL;
  return path ? real_path(reader->arena, path) : NULL;
}

/* `at` is past a dollar, a backquote or a tilde, and moves to the end of what that starts. */
const char *expansion_at(struct reader *reader, const char **at, bool is_quoted) {
  const char *start = *at, *value = NULL;
  if (start[-1] == '~') {
    return name_length(start) ? HOLE
                              : or_unset(reader, variable_of(reader, (struct bytes){"HOME", 4}));
  } else if (start[-1] == '$' && *start != '{' && *start != '(') {
    bool is_parameter = name_length(start) || (*start && strchr("0123456789@*#?$!-", *start));
    return is_parameter ? or_unset(reader, parameter_at(reader, at)) : HOLE;
  }
  *at = end_of_expansion(reader, start - 1, is_quoted);
  if (reader->is_lost)
    return HOLE;
  if (start[-1] == '`') { /* its text is read as that of $(...) */
    const char *text = text_format(reader->arena, "%.*s)", (int)(*at - start - 1), start);
    bool is_plain = !text[strcspn(text, "#$`'\"\\<(")];
    value = is_plain ? substituted(reader, text, text + strlen(text) - 1) : NULL;
    return value ? value : HOLE;
  }
  if (++reader->depth <= MOST_DEPTH)
    value = *start == '{' ? in_braces(reader, start + 1, *at - 1)
                          : substituted(reader, start + 1, *at - 1);
  reader->depth--;
  return value ? value : HOLE;
}
/* NOLINTEND(misc-no-recursion) */
