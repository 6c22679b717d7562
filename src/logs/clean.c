#include "logs/clean.h"

#include "logs/secrets.h"

enum { LOOKAHEAD = 128 }; /* no code or prefix is longer */
enum { LONGEST_LINE = 1 << 16 };

/* In a shape, 9 is a digit, * is up to twelve digits, and _ is "T" or a blank. Returns 0 if it does
 * not fit. */
static size_t fitting(const char *text, const char *shape) {
  size_t at = 0;
  for (; *shape; shape++)
    if (*shape == '*') {
      for (size_t most = at + 12; at < most && is_digit(text[at]);)
        at++;
    } else if (*shape == '9'   ? is_digit(text[at])
               : *shape == '_' ? text[at] == 'T' || text[at] == ' '
                               : text[at] == *shape) {
      at++;
    } else {
      return 0;
    }
  return at;
}

static size_t timestamp_length(const char *text, bool starts_line) {
  size_t bracket = text[0] == '[', date = fitting(text + bracket, "9999-99-99_");
  size_t time = date || bracket || starts_line ? fitting(text + bracket + date, "99:99:99") : 0,
         at = bracket + date + time;
  if (!time)
    return 0;
  at += fitting(text + at, ".9*") + fitting(text + at, ",9*");
  at += fitting(text + at, "Z") + fitting(text + at, "+99:99");
  return bracket && text[at] != ']' ? 0 : at + bracket + (text[at + bracket] == ' ');
}

static size_t prefix_length(const char *text) {
  static const char *const shapes[] = {"#9* 9*.9* ", "> ",
                                       "[rank9*]: "}; /* Docker, a quotation, torchrun */
  size_t length = 0;
  for (size_t i = 0; !length && i < COUNT_OF(shapes); i++)
    length = fitting(text, shapes[i]);
  return length;
}

/* A colour that has lost its escape character, as in pasted text, counts too. */
static size_t code_length(const char *text) {
  bool escaped = text[0] == '\033';
  size_t at = escaped + 1;
  if (escaped && text[1] == ']') { /* a link or a title, up to its terminator */
    while (at < LOOKAHEAD / 2 && (unsigned char)text[at] >= ' ')
      at++;
    return at;
  }
  if (text[escaped] != '[')
    return escaped && text[1] == '\\' ? 2 : escaped && text[1] == '(' && text[2] ? 3 : 0;
  while (at < LOOKAHEAD / 2 && text[at] >= '0' && text[at] <= (escaped ? '?' : ';'))
    at++;
  return (escaped ? text[at] >= '@' : text[at] == 'm' && at > 1) ? at + 1 : 0;
}

static size_t noise_length(const char *text, char previous) {
  size_t length = text[0] == '\033' || text[0] == '[' ? code_length(text) : 0;
  if (!length && (previous == '\n' || previous == ' '))
    length = timestamp_length(text, previous == '\n');
  return length || previous != '\n' ? length : prefix_length(text);
}

/* What a web page or Markdown has escaped, or 0. A backslash in a Windows path is none of that. */
static char unescaped(const char *text, bool in_path, size_t *length) {
  static const struct {
    const char *entity;
    char meaning;
  } entities[] = {{"&quot;", '"'},  {"&#34;", '"'},   {"&#39;", '\''}, {"&#039;", '\''},
                  {"&#x27;", '\''}, {"&apos;", '\''}, {"&lt;", '<'},   {"&gt;", '>'},
                  {"&amp;", '&'},   {"&nbsp;", ' '}};
  if (text[0] == '\\' && !in_path && text[1] && strchr("_*[]()<>#`|", text[1])) {
    *length = 2;
    return text[1];
  }
  for (size_t i = 0; text[0] == '&' && i < COUNT_OF(entities); i++)
    if (text_after(text, entities[i].entity)) {
      *length = strlen(entities[i].entity);
      return entities[i].meaning;
    }
  return '\0';
}

static bool ends_in_path(const char *text, size_t size) {
  for (size_t at = size;
       at > 0 && size - at < LOOKAHEAD && text[at - 1] != ' ' && text[at - 1] != '\n'; at--)
    if (text[at - 1] == '\\')
      return true;
  return false;
}

/* What stands for the bytes at `text`, or 0 for nothing; and how many they are. */
static char substitute(const char *text, char previous, size_t *length) {
  unsigned char byte = (unsigned char)text[0];
  bool is_quote = text_after(text, "\xe2\x80") && text[2] && strchr("\x98\x99\x9c\x9d", text[2]);
  bool is_blank = text_after(text, "\xc2\xa0");
  *length = is_quote ? 3 : is_blank || (byte == '\r' && text[1] == '\n') ? 2 : 1;
  if (is_quote || is_blank || byte == '\t')
    return is_quote ? '\'' : ' ';
  if (byte == '\r')
    return '\n';
  return byte > 0x7f && previous != '?' && previous != '\n' ? '?' : '\0';
}

/* A secret is known only in a whole line, so a piece ends with one. A longer line is cut at a
 * blank.
 */
static size_t end_of_piece(const char *text, size_t size) {
  size_t latest = size > LOOKAHEAD ? size - LOOKAHEAD : 0, blank = 0;
  for (size_t end = latest; latest - end < LONGEST_LINE; end--) {
    if (!end || text[end - 1] == '\n')
      return end;
    blank = !blank && text[end - 1] == ' ' ? end : blank;
  }
  return blank ? blank : latest;
}

struct cleaned log_clean(struct arena *arena, struct bytes piece, char previous, bool is_last) {
  char *in = arena_reserve(arena, piece.size + 1), *out = arena_reserve(arena, piece.size + 1);
  size_t size = 0, at = 0, written = 0;
  if (!memchr(piece.data, 0, piece.size))
    memcpy(in, piece.data, size = piece.size);
  else
    for (size_t i = 0; i < piece.size; i++)
      size += (in[size] = piece.data[i]) != 0;
  in[size] = '\0';
  for (size_t end = is_last ? size : end_of_piece(in, size); at < end;) {
    char next = in[at], meant;
    size_t length = 1;
    bool is_plain = (next >= ' ' && next <= '~') || next == '\n';
    bool may_be_noise =
        !is_plain || next == '[' || previous == '\n' || (previous == ' ' && is_digit(next));
    if (may_be_noise && (length = noise_length(in + at, previous)))
      next = '\0';
    else if ((next == '&' || next == '\\') &&
             (meant = unescaped(in + at, next == '\\' && ends_in_path(out, written), &length)))
      next = meant;
    else if (is_plain)
      length = 1;
    else
      next = substitute(in + at, previous, &length);
    if (next)
      out[written++] = previous = next;
    at += length;
  }
  out[written] = '\0';
  return (struct cleaned){{out, secrets_strip(out, written)}, {in + at, size - at}};
}
