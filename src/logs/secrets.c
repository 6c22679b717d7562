#include "logs/secrets.h"

#include "base/text.h"

enum {
  STARS = 4,
  SHORTEST_TOKEN = 20,
  SHORTEST_PATH_TOKEN = 12,
  SHORTEST_CONDA_TOKEN = 32,
  LONGEST_URL = 4096
};

#define BLANKS " \t\r\n"
#define END_OF_URL BLANKS "\"'<>`"

struct stripper {
  char *kept;          /* the end of the result */
  const char *unread;  /* from here on, the text is as it was given */
  const char *url_end; /* of the latest URL */
  bool has_secret;     /* the line has named one, so a long key further on is one too */
  bool is_logging_in;  /* the line has a command whose -p is a password */
};

struct word {
  const char *start;
  size_t length;
};

static void keep_up_to(struct stripper *stripper, const char *end) {
  size_t length = (size_t)(end - stripper->unread);
  if (stripper->kept != stripper->unread)
    memmove(stripper->kept, stripper->unread, length);
  stripper->kept += length;
  stripper->unread = end;
}

/* Returns where the secret ends. A reference to a variable is no secret. */
static const char *hide(struct stripper *stripper, const char *secret, size_t length) {
  if (length && !text_after(secret, "${")) {
    keep_up_to(stripper, secret);
    size_t stars = length < STARS ? length : STARS;
    stripper->kept = (char *)memset(stripper->kept, '*', stars) + stars;
    stripper->unread = secret + length;
  }
  return secret + length;
}

static bool is_capital(char c) {
  return c >= 'A' && c <= 'Z';
}

static bool is_in_word(char c) {
  return (c >= 'a' && c <= 'z') || is_capital(c) || is_digit(c) || c == '_' || c == '-';
}

static size_t word_length(const char *text) {
  size_t length = 0;
  while (is_in_word(text[length]))
    length++;
  return length;
}

/* Runs several times on every word of a log, so the last letter is compared before any call. */
static inline bool ends_with(struct word word, const char *ending) {
  return word.length >= strlen(ending) &&
         (word.start[word.length - 1] | ' ') == (ending[strlen(ending) - 1] | ' ') &&
         text_after_folded(word.start + word.length - strlen(ending), ending);
}

static inline bool is_word(struct word word, const char *text) {
  return word.length == strlen(text) && ends_with(word, text);
}

/* Chance alone gives a long token a digit, or a capital after its start. */
static bool looks_random(struct word word) {
  for (size_t i = 1; word.length >= SHORTEST_TOKEN && i < word.length; i++)
    if (is_digit(word.start[i]) || is_capital(word.start[i]))
      return true;
  return false;
}

static int kind_of(char c) {
  return is_capital(c) ? 1 : is_digit(c) ? 2 : 0;
}

/* Names go from capitals to small letters or digits less often than chance does, and seldom
   have two capitals in a row. A commit's hash has no capitals. */
static bool is_shuffled(const char *run, size_t length) {
  size_t changes = 0, oddities = 0, counts[3] = {0};
  for (size_t i = 0; i < length; i++) {
    changes += i && kind_of(run[i]) != kind_of(run[i - 1]);
    oddities += is_digit(run[i]) || (i && is_capital(run[i]) && is_capital(run[i - 1]));
    counts[kind_of(run[i])]++;
  }
  return counts[0] > 2 && counts[1] > 2 && oddities > 1 && 20 * changes >= 9 * length;
}

/* Mangled names, and those of NPP's functions, look as shuffled as a token does. */
static bool has_shuffled_run(struct word word, size_t shortest) {
  if (word.length < shortest || *word.start == '_' || text_after(word.start, "npp"))
    return false;
  for (size_t start = 0, end = 0; end <= word.length; end++) {
    if (end < word.length && word.start[end] != '_' && word.start[end] != '-')
      continue;
    if (end - start >= shortest && is_shuffled(word.start + start, end - start))
      return true;
    start = end + 1;
  }
  return false;
}

/* Most services begin their tokens with a mark of their own. */
static bool is_token(struct word word) {
  static const char *const marks[] = {
      "ghp_",  "gho_",  "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "pypi-Ag",  "nvapi-",
      "xoxb-", "xoxp-", "AKIA", "ASIA", "AIza", "eyJ",         "sk-",    "wandb_v1_"};
  if (word.length < SHORTEST_TOKEN)
    return false;
  /* Hugging Face's functions begin as its tokens do, and have more underscores. */
  bool is_marked = text_after(word.start, "hf_") && !memchr(word.start + 3, '_', word.length - 3);
  for (size_t i = 0; !is_marked && i < COUNT_OF(marks); i++)
    is_marked = *word.start == *marks[i] && text_after(word.start, marks[i]);
  return (is_marked && looks_random(word)) || has_shuffled_run(word, SHORTEST_TOKEN);
}

static bool names_secret(struct word name) {
  static const char *const endings[] = {"token",      "secret",       "password",   "passwd",
                                        "passphrase", "apikey",       "credential", "credentials",
                                        "cookie",     "authorization"};
  static const char *const last_words[] = {"key", "pass", "pwd", "auth", "pat"};
  static const char *const inner_words[] = {"TOKEN_", "SECRET_", "PASSWORD_"};
  for (size_t i = 0; i < COUNT_OF(endings); i++)
    if (ends_with(name, endings[i]))
      return true;
  for (size_t i = 0; i < COUNT_OF(last_words); i++)
    if (name.length > strlen(last_words[i]) && ends_with(name, last_words[i])) {
      const char *last = name.start + name.length - strlen(last_words[i]);
      if (last[-1] == '_' || last[-1] == '-' || (is_capital(*last) && !is_capital(last[-1])))
        return true;
    }
  for (size_t i = 0; is_capital(*name.start) && i < COUNT_OF(inner_words); i++)
    if (bytes_find((struct bytes){name.start, name.length}, inner_words[i]))
      return true;
  return false;
}

static const char *hide_value(struct stripper *stripper, struct word name, const char *value) {
  value += strspn(value, " \t");
  value += value[0] == '\\' && value[1] == '"'; /* JSON inside a string */
  if (*value == '"' || *value == '\'')
    return hide(stripper, value + 1, strcspn(value + 1, *value == '"' ? "\"\r\n" : "'\r\n"));
  bool has_blanks = ends_with(name, "authorization") || ends_with(name, "cookie");
  size_t length = strcspn(value, has_blanks ? "\"'\r\n" : BLANKS);
  while (length > 1 && strchr("\"'`,;", value[length - 1]))
    length--;
  return hide(stripper, value, length);
}

/* Where the value starts, if the name is given one: NAME=x, name = x, name: x, "name":x, --name x.
 */
static const char *value_after(struct word name) {
  const char *end = name.start + name.length;
  const char *sign = end + (end[0] == '\\' && end[1] == '"');
  bool is_quoted = *sign == '"' || *sign == '\'';
  sign += is_quoted;
  sign += is_quoted && *sign == ']';
  sign += sign[0] == ' ' && (sign[1] == '=' || (is_quoted && sign[1] == ':'));
  if (sign[0] == '=')
    return sign[1] == '=' || (sign == end && sign[1] == ' ') ? NULL : sign + 1;
  if (sign[0] == ':')
    return is_quoted || sign[1] == ' ' ? sign + 1 : NULL;
  bool is_option = text_after(name.start, "--") && !ends_with(name, "credential"); /* a switch */
  return end[0] == ' ' && end[1] != '-' && is_option ? end : NULL;
}

static const char *last_of(char wanted, const char *start, const char *end) {
  while (end > start && end[-1] != wanted)
    end--;
  return end > start ? end - 1 : NULL;
}

/* Whether the text up to a URL's first slash is a host, with or without a port. */
static bool is_host(const char *start, const char *end) {
  const char *colon = memchr(start, ':', (size_t)(end - start));
  return !colon || *start == '[' ||
         (colon + 1 + strspn(colon + 1, "0123456789") == end && colon + 1 < end);
}

/* People leave "@" and "/" unescaped in a password, and a path may have an "@" of its own. */
static const char *end_of_login(const char *start, const char *end) {
  const char *found = NULL;
  for (const char *from = start; from < end;) {
    const char *slash = memchr(from, '/', (size_t)(end - from));
    slash = slash ? slash : end;
    const char *at = last_of('@', from, slash), *host = at ? at + 1 : from;
    found = at ? at : found;
    bool has_domain = memchr(host, '.', (size_t)(slash - host)) != NULL;
    if (at ? has_domain : from == start && is_host(host, slash))
      break;
    from = slash + 1;
  }
  return found;
}

static const char *read_url(struct stripper *stripper, struct word scheme) {
  const char *start = scheme.start + scheme.length + strlen("://"), *end = start;
  while (*end && !strchr(BLANKS, *end) && end - start < LONGEST_URL)
    end++;
  stripper->url_end = end;
  const char *at = end_of_login(start, end);
  return at && !text_after(start, "git@") ? hide(stripper, start, (size_t)(at - start)) : start;
}

/* Any parameter may be a signature. conda's token is the folder after /t/, and others take any
 * folder. */
static const char *read_in_url(struct stripper *stripper, struct word word, char previous) {
  const char *end = word.start + word.length;
  if ((previous == '?' || previous == '&' || previous == ';') && *end == '=')
    return hide(stripper, end + 1, strcspn(end + 1, END_OF_URL "&#"));
  if (previous == '/' && text_after(word.start, "t/") &&
      word_length(end + 1) >= SHORTEST_CONDA_TOKEN)
    return hide(stripper, end + 1, word_length(end + 1));
  bool is_folder = previous == '/' && *end == '/';
  return is_folder && has_shuffled_run(word, SHORTEST_PATH_TOKEN)
             ? hide(stripper, word.start, word.length)
             : NULL;
}

static const char *hide_if_random(struct stripper *stripper, const char *value) {
  value += *value == '"' || *value == '\'';
  struct word token = {value, strcspn(value, END_OF_URL)};
  return *value != '/' && looks_random(token) ? hide(stripper, value, token.length) : NULL;
}

/* As in "echo USER:PASSWORD | chpasswd", or into "sudo -S" or "--password-stdin". */
static const char *hide_if_piped(struct stripper *stripper, const char *value) {
  static const char *const readers[] = {"passwd", "sudo -S", "--password-stdin"};
  enum { FARTHEST = 256 };
  size_t length = 0, rest = 0;
  while (length < FARTHEST && value[length] && !strchr("|&;\n", value[length]))
    length++;
  while (value[length] == '|' && rest < FARTHEST && value[length + 1 + rest] &&
         !strchr("|&;\n", value[length + 1 + rest]))
    rest++;
  for (size_t i = 0; rest && i < COUNT_OF(readers); i++)
    if (bytes_find((struct bytes){value + length + 1, rest}, readers[i]))
      return hide(stripper, value, length - (length && value[length - 1] == ' '));
  return NULL;
}

/* As in "Bearer TOKEN", "wandb login TOKEN", "docker login -p PASSWORD" and "curl -u
 * USER:PASSWORD". */
static const char *read_argument(struct stripper *stripper, struct word word) {
  const char *next = word.start + word.length + 1;
  stripper->is_logging_in |= is_word(word, "login") || is_word(word, "sshpass");
  stripper->has_secret |= is_word(word, "-t");
  if (is_word(word, "echo") || is_word(word, "printf"))
    return hide_if_piped(stripper, next);
  if (stripper->is_logging_in && is_word(word, "-p"))
    return hide_value(stripper, word, next);
  if (is_word(word, "bearer") || is_word(word, "login") || ends_with(word, "token") ||
      ends_with(word, "_key") || ends_with(word, "password"))
    return hide_if_random(stripper, next);
  if (!is_word(word, "-u") && !is_word(word, "--user"))
    return NULL;
  const char *colon = next + strcspn(next, BLANKS ":");
  bool has_password = *colon == ':' && !is_digit(*next) && colon[1] != '/';
  return has_password ? hide(stripper, colon + 1, strcspn(colon + 1, BLANKS)) : NULL;
}

/* It may begin with its owner's initials, and have dashes. */
static bool is_hexadecimal(struct word word) {
  return strspn(word.start + 2, "0123456789abcdef-") >= word.length - 2;
}

/* Returns where to go on. */
static const char *read_word(struct stripper *stripper, struct word word, char previous) {
  const char *end = word.start + word.length, *next = NULL;
  if (*end == ':' && text_after(end, "://"))
    return read_url(stripper, word);
  if (previous == '?' && *end == '=' && word.start >= stripper->url_end) /* a URL with no scheme */
    stripper->url_end = end + strcspn(end, BLANKS);
  if (word.start < stripper->url_end && (next = read_in_url(stripper, word, previous)))
    return next;
  if (is_token(word)) { /* a JSON web token has three parts */
    bool has_parts = text_after(word.start, "eyJ");
    return hide(stripper, word.start, has_parts ? strcspn(word.start, END_OF_URL) : word.length);
  }
  if (previous == '<' && *end == '>' && (names_secret(word) || text_after(word.start, "Signature")))
    return hide(stripper, end + 1, strcspn(end + 1, "<" BLANKS)); /* an element of XML */
  bool is_key = word.length >= SHORTEST_CONDA_TOKEN && previous != '/' && is_hexadecimal(word);
  if (is_key && (stripper->has_secret || stripper->is_logging_in))
    return hide(stripper, word.start, word.length);
  const char *value = value_after(word);
  if (value && names_secret(word)) {
    stripper->has_secret = true;
    return text_after(value + (*value == '"'), "${") ? value : hide_value(stripper, word, value);
  }
  if (value && is_word(word, "key") && (next = hide_if_random(stripper, value)))
    return next;
  return *end == ' ' && (next = read_argument(stripper, word)) ? next : end;
}

size_t secrets_strip(char *text, size_t size) {
  struct stripper stripper = {.kept = text, .unread = text, .url_end = text};
  char previous = '\n';
  for (const char *at = text; at < text + size;) {
    size_t length = word_length(at);
    if (length)
      at = read_word(&stripper, (struct word){at, length}, previous);
    previous = (char)(length ? '\0' : *at++);
    if (previous == '\n')
      stripper.has_secret = stripper.is_logging_in = false;
  }
  keep_up_to(&stripper, text + size);
  return (size_t)(stripper.kept - text);
}
