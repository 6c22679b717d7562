/* What words stand for, as far as the script's own text decides it. */
#include "platform/files.h"
#include "shell/reader.h"

#include <stdlib.h>

enum { LONGEST_VALUE = 256, LONGEST_WITH_CALLER = 4096 };

struct value {
  char text[LONGEST_WITH_CALLER + sizeof HOLE];
  size_t size, limit;
  bool splits, has_quotes;
  bool keeps_patterns; /* an installer's words, such as jax[cuda12], match no file */
};

size_t name_length(const char *text) {
  size_t length = 0;
  for (char c; (c = lower_case(text[length])); length++)
    if ((c < 'a' || c > 'z') && c != '_' && !(length && is_digit(c)))
      break;
  return length;
}

static bool add(struct value *value, char c) {
  if (value->size == value->limit)
    return false;
  value->text[value->size++] = c;
  return true;
}

static bool add_unquoted(struct value *value, char c) {
  if (value->splits && (c == ' ' || c == '\t' || c == '\n'))
    return add(value, BREAK);
  bool is_pattern = value->splits && (c == '*' || c == '?' || c == '[');
  return (!is_pattern || value->keeps_patterns) && add(value, c);
}

/* For ${NAME:-other} and ${1:-other}, where the script has given no value. */
static const char *default_at(const struct reader *reader, const char **at, struct bytes name) {
  const struct name *variable = name.size ? name_find(reader, name) : NULL;
  const char *rest = *at + (!name.size && is_digit(**at)), *other = text_after(rest, ":-");
  other = other ? other : text_after(rest, ":=");
  size_t length = other ? strcspn(other, "}$`'\"\\") : 0;
  if (!other || other[length] != '}' || (variable && variable->assigned_at))
    return NULL;
  *at = other + length + 1;
  return text_slice(reader->arena, other, length);
}

/* Takes $NAME, ${NAME}, $1, and ${NAME:-other} where NAME has a value. */
static const char *variable_at(const struct reader *reader, const char **at) {
  bool has_braces = **at == '{';
  const char *name = *at + has_braces, *found = NULL;
  size_t length = name_length(name), position = (size_t)(*name - '1');
  if (length) {
    const struct name *variable = name_find(reader, (struct bytes){name, length});
    found = variable ? variable->value : NULL;
  } else if (position < 9 && position < reader->arguments.count) {
    found = reader->arguments.items[position];
    length = 1;
  }
  *at = name + length;
  if (reader->commands && has_braces && !found)
    return default_at(reader, at, (struct bytes){name, length});
  if (has_braces && text_after(*at, "[@]"))
    *at += strlen("[@]");
  else if (found && strchr(found, BREAK))
    return NULL;
  if (has_braces && found && *found && text_after(*at, ":-"))
    *at += strcspn(*at, "}$`'\"\\");
  return !has_braces || (**at && *(*at)++ == '}') ? found : NULL;
}

/* `at` is past a tilde. */
static bool is_home(struct word word, const char *at) {
  return at == word.text.data + 1 || at[-2] == ':';
}

/* NOLINTBEGIN(misc-no-recursion): an expansion holds words, and MOST_DEPTH bounds it */
static bool expand(struct reader *reader, struct word word, struct value *value) {
  const char *at = word.text.data, *end = at + word.text.size;
  bool is_known = true;
  value->keeps_patterns = reader->commands;
  value->limit = reader->caller ? LONGEST_WITH_CALLER : LONGEST_VALUE;
  for (char quote = '\0'; at < end && is_known;) {
    char c = *at++;
    if (c == quote || (!quote && (c == '\'' || c == '"'))) {
      quote = (char)(quote ? '\0' : c);
      value->has_quotes = true;
    } else if (quote == '\'') {
      is_known = add(value, c);
    } else if (c == '\\' && at < end && (!quote || strchr("$`\"\\\n", *at))) {
      is_known = *at++ == '\n' || add(value, at[-1]);
    } else if (c == '$' ||
               (reader->caller && (c == '`' || (c == '~' && !quote && is_home(word, at))))) {
      const char *text =
          reader->caller ? expansion_at(reader, &at, quote) : variable_at(reader, &at);
      for (is_known = text; is_known && *text; text++)
        is_known = quote ? add(value, *text) : add_unquoted(value, *text);
    } else if (!reader->caller &&
               (c == '`' || (!quote && ((c == '~' && at[0] != '=') || c == '{' || c == '(')))) {
      is_known = false;
    } else {
      is_known = quote ? add(value, c) : add_unquoted(value, c);
    }
  }
  const char *ending = reader->caller && !is_known ? HOLE : "";
  memcpy(value->text + value->size, ending, strlen(ending) + 1);
  return is_known || reader->caller;
}

static void start_value(struct value *value, bool splits) {
  value->size = 0;
  value->splits = splits;
  value->has_quotes = false;
}

const char *value_of(struct reader *reader, struct word word) {
  struct value value;
  start_value(&value, false);
  return expand(reader, word, &value) ? text_copy(reader->arena, value.text) : NULL;
}

/* NOLINTEND(misc-no-recursion) */

const char *array_of(struct reader *reader, struct word word) {
  struct value value;
  start_value(&value, true);
  word.text = (struct bytes){word.text.data + 1, word.text.size - 2};
  bool is_known = !memchr(word.text.data, '#', word.text.size) && expand(reader, word, &value);
  return is_known ? text_format(reader->arena, "%s%c", value.text, BREAK) : NULL;
}

/* A word that is not known gives one NULL, though it may stand for any number of fields. */
struct list fields_of(struct reader *reader, const struct word *words, size_t count) {
  const char separator[] = {BREAK, '\0'};
  struct list fields = {0};
  for (size_t i = 0; i < count; i++) {
    struct value value;
    start_value(&value, true);
    if (!expand(reader, words[i], &value)) {
      list_add(reader->arena, &fields, NULL);
    } else if (!value.size && value.has_quotes) {
      list_add(reader->arena, &fields, "");
    } else {
      for (const char *at = value.text; *(at += strspn(at, separator));
           at += strcspn(at, separator))
        list_add(reader->arena, &fields, text_slice(reader->arena, at, strcspn(at, separator)));
    }
  }
  return fields;
}

enum truth { UNDECIDED = -1, NO, YES };

static bool is_number(const char *text) {
  return *text && strlen(text) < 9 && !text[strspn(text, "0123456789")] &&
         (*text != '0' || !text[1]);
}

static enum truth compare(const char *a, struct word symbol, const char *b) {
  if (!is_known_text(a) || !is_known_text(b) || !*a || !*b || strpbrk(a, " \t\n*?[") ||
      strpbrk(b, " \t\n*?["))
    return UNDECIDED;
  bool are_numbers = is_number(a) && is_number(b);
  if (is_word(symbol, "=") || is_word(symbol, "==") || (are_numbers && is_word(symbol, "-eq")))
    return text_equal(a, b) ? YES : NO;
  if (is_word(symbol, "!=") || (are_numbers && is_word(symbol, "-ne")))
    return text_equal(a, b) ? NO : YES;
  return UNDECIDED;
}

/* A file that is absent may yet be made by the job, or by one before it. */
static enum truth test_one(struct reader *reader, struct word symbol, const char *value) {
  if (!is_known_text(value))
    return UNDECIDED;
  if (is_word(symbol, "-n") || is_word(symbol, "-z")) {
    bool is_plain = (*value || reader->caller) && !strpbrk(value, " \t\n");
    return !is_plain ? UNDECIDED : is_word(symbol, *value ? "-n" : "-z") ? YES : NO;
  }
  const char *path = reader->caller && *value ? path_in_folder(reader, value) : NULL;
  enum file_kind kind = path ? file_info(path).kind : FILE_ABSENT;
  bool is_met = is_word(symbol, "-e")   ? kind != FILE_ABSENT
                : is_word(symbol, "-d") ? kind == FILE_FOLDER
                : is_word(symbol, "-x") ? path && is_program(path)
                                        : is_word(symbol, "-f") && kind == FILE_REGULAR;
  return is_met ? YES : UNDECIDED;
}

/* `words` are `test`, `[` or `[[`, and what follows. */
struct outcome test_of(struct reader *reader, const struct words *words, struct paths paths) {
  const struct word *word = words->items;
  size_t count =
      is_live(paths) && !words->has_more ? words->count - (word->text.data[0] == '[') : 0;
  bool is_negated = count > 3 && is_word(word[1], "!");
  word += is_negated;
  count -= is_negated;
  enum truth truth = UNDECIDED;
  if (count == 4) {
    const char *left = value_of(reader, word[1]);
    truth = compare(left, word[2], left ? value_of(reader, word[3]) : NULL);
  } else if (count == 3) {
    truth = test_one(reader, word[1], value_of(reader, word[2]));
  }
  if (is_negated && truth != UNDECIDED)
    truth = truth == YES ? NO : YES;
  struct paths none = {0};
  return (struct outcome){.succeeded = truth == NO ? none : paths,
                          .failed = truth == YES ? none : paths};
}
