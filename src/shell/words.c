/* Where words, comments, redirections and here-documents end. */
#include "shell/reader.h"

enum { ORDINARY, DELIMITER, SPECIAL };

/* clang-format off */
static const unsigned char kinds[256] = {
  ['\0'] = DELIMITER, [' '] = DELIMITER, ['\t'] = DELIMITER, ['\n'] = DELIMITER, [';'] = DELIMITER,
  ['&'] = DELIMITER, ['|'] = DELIMITER, ['('] = DELIMITER, [')'] = DELIMITER, ['<'] = DELIMITER,
  ['>'] = DELIMITER, ['\\'] = SPECIAL, ['\''] = SPECIAL, ['"'] = SPECIAL, ['`'] = SPECIAL,
  ['$'] = SPECIAL, ['*'] = SPECIAL, ['?'] = SPECIAL, ['~'] = SPECIAL,
};
/* clang-format on */

static int kind_of(char c) {
  return kinds[(unsigned char)c];
}

static const char *line_end(const struct reader *reader, const char *at) {
  const char *end = memchr(at, '\n', (size_t)(reader->end - at));
  return end ? end : reader->end;
}

static void skip_comment(struct reader *reader) {
  const char *at = reader->now.at;
  reader->now.at = line_end(reader, at);
  bool starts_line = at == reader->start || at[-1] == '\n';
  const char *rest =
      starts_line && at[1] == reader->marker[1] ? text_after(at, reader->marker) : NULL;
  if (!rest || (*rest != ' ' && *rest != '\t') || at < reader->last_directive)
    return;
  struct directive *directive = arena_alloc(reader->arena, sizeof *directive);
  directive->line = line_at(reader, at);
  directive->text = text_slice(reader->arena, rest, (size_t)(reader->now.at - rest));
  list_add(reader->arena, &reader->script.directives, directive);
  reader->last_directive = reader->now.at;
}

void skip_filler(struct reader *reader) {
  const char *at = reader->now.at;
  while (*at == ' ' || *at == '\t' || (*at == '\\' && at[1] == '\n'))
    at += *at == '\\' ? 2 : 1;
  reader->now.at = at;
  if (*at == '#')
    skip_comment(reader);
}

/* Quotes in a delimiter only keep the document from being expanded. */
static bool is_delimiter(struct bytes delimiter, const char *line, const char *end) {
  for (size_t i = 0; i < delimiter.size; i++) {
    char c = delimiter.data[i];
    if (c != '\'' && c != '"' && c != '\\' && (line == end || *line++ != c))
      return false;
  }
  return line == end;
}

static void skip_documents(struct reader *reader) {
  const char *at = reader->now.at;
  for (size_t i = 0; i < reader->now.document_count; i++) {
    for (bool has_ended = false; !has_ended && at < reader->end;) {
      const char *end = line_end(reader, at);
      at += reader->strips_tabs[i] ? strspn(at, "\t") : 0;
      has_ended = is_delimiter(reader->documents[i].text, at, end);
      at = end + (end < reader->end);
    }
  }
  reader->now.at = at;
  reader->now.document_count = 0;
}

void skip_lines(struct reader *reader) {
  for (skip_blanks(reader); *reader->now.at == '\n'; skip_blanks(reader)) {
    reader->now.at++;
    if (reader->now.document_count)
      skip_documents(reader);
  }
}

/* NOLINTBEGIN(misc-no-recursion): the grammar nests, and MOST_DEPTH bounds it */
static void skip_special(struct reader *reader, bool is_quoted);

/* To just past `closer`. Within, the characters of `active` have their meaning. */
static void skip_to(struct reader *reader, char closer, const char *active) {
  if (++reader->depth > MOST_DEPTH)
    give_up(reader);
  for (;;) {
    const char *at = reader->now.at;
    while (*at != closer && *at && kind_of(*at) != SPECIAL)
      at++;
    reader->now.at = at;
    if (!*at || *at == closer)
      break;
    if (strchr(active, *at))
      skip_special(reader, closer == '"');
    else
      reader->now.at++;
  }
  if (*reader->now.at)
    reader->now.at++;
  else
    give_up(reader);
  reader->depth--;
}

/* What runs in it is not followed, as it changes nothing outside. */
static void skip_substitution(struct reader *reader) {
  bool was_defining = reader->is_defining;
  unsigned changes = reader->changes;
  reader->is_defining = true;
  read_list(reader, (struct paths){0});
  reader->is_defining = was_defining;
  reader->changes = changes;
  if (!skip_text(reader, ")"))
    give_up(reader);
}

static void forget_named(struct reader *reader, const char *from) {
  for (size_t length = 0; from < reader->now.at; from += length ? length : 1)
    if ((length = name_length(from)))
      assign(reader, (struct bytes){from, length}, NULL);
}

void skip_arithmetic(struct reader *reader) {
  const char *start = reader->now.at, *at = start;
  size_t open = 0;
  do
    open += (*at == '(') - (*at == ')');
  while (*at && *++at && open);
  reader->now.at = at;
  forget_named(reader, start);
  if (open)
    give_up(reader);
}

static void skip_expansion(struct reader *reader, bool is_quoted) {
  const char *at = reader->now.at;
  if (at[0] == '(' && at[1] == '(') {
    skip_arithmetic(reader);
  } else if (at[0] == '(') {
    reader->now.at++;
    skip_substitution(reader);
  } else if (at[0] == '{') {
    skip_to(reader, '}', is_quoted ? "\\\"`$" : "\\\"`$'");
    const char *after = at + 1 + name_length(at + 1);
    if (after[*after == ':'] == '=' && !reader->caller)
      forget_named(reader, at);
  } else if (at[0] == '\'' && !is_quoted) {
    reader->now.at++;
    skip_to(reader, '\'', "\\");
  } else if (at[0] == '$') {
    reader->now.at++;
  }
}

static void skip_special(struct reader *reader, bool is_quoted) {
  char c = *reader->now.at++;
  if (c == '\\')
    reader->now.at += *reader->now.at != '\0';
  else if (c == '\'')
    skip_to(reader, c, "");
  else if (c == '"')
    skip_to(reader, c, "\\`$");
  else if (c == '`')
    skip_to(reader, c, "\\");
  else if (c == '$')
    skip_expansion(reader, is_quoted);
}

const char *end_of_expansion(struct reader *reader, const char *at, bool is_quoted) {
  struct place place = reader->now;
  reader->now.at = at;
  skip_special(reader, is_quoted);
  const char *end = reader->now.at;
  reader->now = reader->is_lost ? reader->now : place;
  return end;
}

/* The parenthesis of an array, or of a pattern such as !(*.log). */
static void skip_group(struct reader *reader) {
  if (++reader->depth > MOST_DEPTH)
    give_up(reader);
  for (skip_text(reader, "("), skip_lines(reader); !skip_text(reader, ")"); skip_lines(reader)) {
    if (!read_word(reader).text.size && !skip_text(reader, "|")) {
      give_up(reader);
      break;
    }
  }
  reader->depth--;
}

struct word read_word(struct reader *reader) {
  skip_blanks(reader);
  struct word word = {{reader->now.at, 0}, true};
  for (;; word.is_plain = false) {
    const char *at = reader->now.at;
    while (kind_of(*at) == ORDINARY)
      at++;
    reader->now.at = at;
    if (kind_of(*at) == SPECIAL) {
      skip_special(reader, false);
    } else if ((*at == '<' || *at == '>') && at[1] == '(') {
      reader->now.at += 2;
      skip_substitution(reader);
    } else if (*at == '(' && at > word.text.data && strchr("=!@+*?", at[-1])) {
      skip_group(reader);
    } else {
      word.text.size = (size_t)(at - word.text.data);
      return word;
    }
  }
}
/* NOLINTEND(misc-no-recursion) */

struct name *peek_name(struct reader *reader) {
  skip_blanks(reader);
  const char *start = reader->now.at, *at = start;
  if (start != reader->peeked_at) {
    while (kind_of(*at) == ORDINARY)
      at++;
    bool is_whole = at > start && kind_of(*at) == DELIMITER;
    reader->peeked =
        is_whole ? name_find(reader, (struct bytes){start, (size_t)(at - start)}) : NULL;
    reader->peeked_at = start;
  }
  return reader->peeked;
}

bool skip_redirection(struct reader *reader) {
  skip_blanks(reader);
  const char *at = reader->now.at;
  while (is_digit(*at))
    at++;
  at += at[0] == '&' && at[1] == '>';
  if ((*at != '<' && *at != '>') || at[1] == '(')
    return false;
  bool is_document = at[0] == '<' && at[1] == '<' && at[2] != '<';
  bool strips_tabs = is_document && at[2] == '-';
  reader->now.at = at + strspn(at, "<>&|") + strips_tabs;
  struct word target = read_word(reader);
  size_t index = reader->now.document_count;
  if (!target.text.size || index == MOST_DOCUMENTS) {
    give_up(reader);
  } else if (is_document) {
    reader->documents[index] = target;
    reader->strips_tabs[index] = strips_tabs;
    reader->now.document_count++;
  }
  return true;
}
