/* Simple commands: assignments, builtins, functions and `module`. */
#include "shell/reader.h"

static bool is_assignment(struct word word) {
  size_t length = name_length(word.text.data);
  const char *after = word.text.data + length;
  if (length && *after == '[')
    return memchr(after, '=', word.text.size - length);
  return length && after[*after == '+'] == '=';
}

/* A script that points its paths at some CUDA by hand has undone what a module set. */
static bool overrides_modules(struct bytes name, struct bytes value) {
  static const char *const paths[] = {"PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH"};
  struct word word = {name, true};
  for (size_t i = 0; i < COUNT_OF(paths); i++) {
    for (size_t k = 0; is_word(word, paths[i]) && k < value.size; k++) {
      const char *rest = text_after_folded(value.data + k, "cuda");
      if (rest && (is_digit(rest[0]) || (rest[0] && is_digit(rest[1]))))
        return true;
    }
  }
  return false;
}

static struct paths assign_word(struct reader *reader, struct word word, bool is_sure,
                                struct paths in) {
  struct bytes name = {word.text.data, name_length(word.text.data)};
  const char *sign = name.data + name.size;
  if (!name.size)
    return in;
  if (reader->caller)
    return list_assignment(reader, word, ROLE_PROGRAM, is_sure, in);
  struct word value = {{sign + 1, word.text.size - name.size - (name.size < word.text.size)},
                       false};
  /* What is dead in one round of a loop may run in the next. */
  const char *known = NULL;
  if (is_sure && is_live(in) && *sign == '=') {
    bool is_array = value.text.size > 1 && sign[1] == '(' && sign[value.text.size] == ')';
    known = is_array ? array_of(reader, value) : value_of(reader, value);
  }
  if (is_live(in) || reader->loops)
    assign(reader, name, known);
  note_value(reader, value.text);
  if (is_word((struct word){name, true}, "IFS") && is_sure)
    give_up(reader);
  if (is_word((struct word){name, true}, "PATH") ||
      is_word((struct word){name, true}, "PYTHONPATH"))
    prepare(reader, PREPARED_BY_SOURCE);
  return overrides_modules(name, value.text) ? lose_track(reader, in) : in;
}

static struct paths declare(struct reader *reader, const struct words *words, enum role role,
                            struct paths in) {
  bool is_sure = role != ROLE_READ;
  reader->locals += role == ROLE_LOCAL;
  for (size_t i = 1; i < words->count; i++) {
    struct word word = words->items[i];
    is_sure &= word.text.data[0] != '-';
    if (word.text.data[0] == '"' || word.text.data[0] == '\'')
      word.text = (struct bytes){word.text.data + 1, word.text.size - 1};
    bool is_whole = word.text.data == words->items[i].text.data && is_assignment(word);
    if (reader->caller && role == ROLE_EXPORT)
      in = list_assignment(reader, word, role, word.text.data == words->items[i].text.data, in);
    else if (role != ROLE_EXPORT || name_length(word.text.data) < word.text.size)
      in = assign_word(reader, word, is_sure && is_whole, in);
  }
  return in;
}

static struct outcome run_module(struct reader *reader, const struct words *words,
                                 struct paths in) {
  const char *questions =
      "list avail av spider show display help whatis keyword is-loaded isloaded "
      "is-avail isAvail overview ov savelist save";
  struct step step = {.kind = STEP_MODULE, .words = fields_of(reader, words->items, words->count)};
  const char *verb = NULL;
  if (words->has_more)
    list_add(reader->arena, &step.words, NULL);
  for (size_t i = 1; i < step.words.count; i++) {
    const char *field = step.words.items[i] = step.words.items[i] ? step.words.items[i] : "";
    verb = verb || *field == '-' ? verb : field;
  }
  if (step.words.count == 1 || (verb && *verb && text_has_word(questions, verb)))
    return undecided(in);
  step.line = line_at(reader, words->items[0].text.data);
  return (struct outcome){.succeeded = take_step(reader, in, step), .refused = in};
}

static struct outcome call(struct reader *reader, const char *body, const struct words *words,
                           struct paths in) {
  if (!is_live(in)) {
    reader->changes++;
    forget_since(reader, reader->loops ? 0 : reader->clock);
    return undecided(in);
  }
  struct place caller = reader->now, callee = {.at = body, .exited = caller.exited};
  struct list outer = reader->arguments,
              own = fields_of(reader, words->items + 1, words->count - 1);
  for (size_t i = 0; i < own.count; i++)
    own.count = own.items[i] ? own.count : i;
  unsigned clock = reader->clock, locals = reader->locals;
  if (caller.document_count)
    give_up(reader);
  reader->arguments = own;
  reader->now.at = body;
  go_back(reader, &callee);
  struct outcome outcome = read_command(reader, in);
  if (reader->locals != locals || is_live(reader->now.returned))
    forget_since(reader, clock);
  outcome.succeeded = either(outcome.succeeded, reader->now.returned);
  outcome.failed = either(outcome.failed, reader->now.returned);
  reader->arguments = outer;
  reader->locals = locals;
  caller.exited = reader->now.exited;
  struct place start = {.at = body};
  go_back(reader, &start); /* pays for the body */
  reader->now = reader->is_lost ? reader->now : caller;
  return outcome;
}

void read_definition(struct reader *reader, struct word name) {
  bool was_defining = reader->is_defining,
       is_conditional = reader->caller ? reader->doubts : reader->depth > 1;
  if (skip_text(reader, "(") && !skip_text(reader, ")"))
    give_up(reader);
  skip_lines(reader);
  struct name *function = name_make(reader, name.text);
  if (!function || function->role >= ROLE_PREFIX) {
    give_up(reader);
    return;
  }
  /* The set-up files of conda and Lmod define those as functions, and they mean what they did. */
  bool is_kept =
      reader->caller && (function->role == ROLE_ACTIVATOR || function->role == ROLE_MODULE);
  if (!is_kept)
    function->role = is_conditional ? ROLE_SOURCE : ROLE_FUNCTION;
  function->body = reader->now.at;
  unsigned changes = reader->changes;
  reader->is_defining = true;
  read_command(reader, (struct paths){0});
  reader->has_module_functions |= reader->changes != changes;
  reader->is_defining = was_defining;
}

static struct outcome jump(struct reader *reader, struct paths *target, struct paths in) {
  *target = either(*target, in);
  reader->jumps++;
  return (struct outcome){0};
}

/* A path on which the script fails for certain is left out, since no decision can spoil it. */
static struct outcome run_exit(struct reader *reader, const struct words *words, struct paths in) {
  const char *status = words->count > 1 ? value_of(reader, words->items[1]) : NULL;
  bool fails =
      words->count > 1 ? status && *status > '0' && *status <= '9' : reader->follows_failure;
  return jump(reader, &reader->now.exited, fails && !reader->level ? (struct paths){0} : in);
}

static bool switches_environment(const struct words *words) {
  static const char *const verbs[] = {"activate", "deactivate", "workon", "load", "unload"};
  for (size_t i = 0; i < words->count && i < 3; i++) {
    if (bytes_find(words->items[i].text, "/activate"))
      return true;
    for (size_t k = 0; k < COUNT_OF(verbs); k++)
      if (is_word(words->items[i], verbs[k]))
        return true;
  }
  return false;
}

static void read_settings(struct reader *reader, const struct words *words) {
  for (size_t i = 1; i < words->count; i++) {
    struct bytes word = words->items[i].text;
    bool names_it = i + 1 < words->count && is_word(words->items[i + 1], "errexit");
    if ((*word.data == '-' || *word.data == '+') && (names_it || memchr(word.data, 'e', word.size)))
      reader->exits_on_error = *word.data == '-';
  }
}

/* What an alias does is not followed, so its use is taken as `source` is. */
static void note_aliases(struct reader *reader, const struct words *words) {
  for (size_t i = 1; i < words->count; i++) {
    struct bytes text = words->items[i].text;
    const char *sign = memchr(text.data, '=', text.size);
    struct name *name =
        sign && sign > text.data
            ? name_make(reader, (struct bytes){text.data, (size_t)(sign - text.data)})
            : NULL;
    if (name && name->role < ROLE_PREFIX)
      name->role = ROLE_SOURCE;
  }
}

static void drop_first(struct words *words) {
  memmove(words->items, words->items + 1, --words->count * sizeof *words->items);
}

static struct outcome run(struct reader *reader, struct words *words, struct paths in) {
  struct word *first = words->items;
  const char *text = first->is_plain ? NULL : value_of(reader, *first);
  const struct name *name =
      name_find(reader, text ? (struct bytes){text, strlen(text)} : first->text);
  enum role role = name ? name->role : ROLE_PROGRAM;
  if (reader->caller && role == ROLE_TRUE && is_live(in))
    fields_of(reader, words->items, words->count); /* for ${NAME:=value} */
  if (reader->commands && role != ROLE_FUNCTION && (role <= ROLE_MODULE || role == ROLE_EXEC)) {
    if (reader->caller)
      return list_for_caller(reader, words, role, in);
    if (is_live(in))
      list_command(reader, words);
    return reader->conditions ? undecided(in)
                              : (struct outcome){.succeeded = in}; /* no fallback runs */
  }
  switch (role) {
  case ROLE_FUNCTION:
    return call(reader, name->body, words, in);
  case ROLE_MODULE:
    return run_module(reader, words, in);
  case ROLE_SOURCE:
    forget_since(reader, 0);
    prepare(reader, switches_environment(words) ? PREPARED_ENVIRONMENT : PREPARED_BY_SOURCE);
    return undecided(lose_track(reader, in));
  case ROLE_CHMOD: /* what a job has to make executable is most likely a script */
    for (size_t i = 2; i < words->count; i++)
      note_script(reader, words->items[i]);
    return undecided(in);
  case ROLE_ALIAS:
    note_aliases(reader, words);
    return undecided(in);
  case ROLE_UTILITY:
    return undecided(in);
  case ROLE_TRUE:
    return (struct outcome){.succeeded = in};
  case ROLE_FALSE:
    return (struct outcome){.failed = in};
  case ROLE_TEST:
    return test_of(reader, words, in);
  case ROLE_EXIT:
    return run_exit(reader, words, in);
  case ROLE_EXEC:
    drop_first(words);
    return words->count ? jump(reader, &reader->now.exited, run_program(reader, words, in))
                        : undecided(in);
  case ROLE_RETURN:
    return jump(reader, &reader->now.returned, in);
  case ROLE_BREAK:
    if (words->count > 1 || (!reader->loops && is_live(in)))
      give_up(reader);
    return jump(reader, &reader->now.broken, in);
  case ROLE_EXPORT:
  case ROLE_LOCAL:
  case ROLE_READ:
    return undecided(declare(reader, words, role, in));
  case ROLE_SHIFT:
    if (is_live(in))
      read_settings(reader, words);
    if (reader->caller)
      return list_for_caller(reader, words, role, in);
    reader->arguments.count = reader->is_defining ? reader->arguments.count : 0;
    return undecided(in);
  default:
    /* Behind a variable there may be `module` itself. */
    if ((!first->is_plain || (name && name->role == ROLE_ACTIVATOR)) &&
        (switches_environment(words) || (text && strchr(text, ' ')))) {
      prepare(reader, PREPARED_ENVIRONMENT);
      return undecided(lose_track(reader, in));
    }
    if (text && *text)
      first->text = (struct bytes){text, strlen(text)};
    struct outcome outcome = undecided(is_live(in) ? run_program(reader, words, in) : in);
    outcome.refused = in;
    return outcome;
  }
}

struct outcome read_simple(struct reader *reader, struct paths paths) {
  struct words words;
  size_t assignments = 0;
  words.count = 0;
  words.has_more = false;
  for (;;) {
    if (skip_redirection(reader))
      continue;
    struct word word = read_word(reader);
    if (!word.text.size)
      break;
    assignments += assignments == words.count && memchr(word.text.data, '=', word.text.size) &&
                   is_assignment(word);
    words.has_more |= words.count == MOST_WORDS;
    if (!words.has_more)
      words.items[words.count++] = word;
  }
  if (words.count == 1 && !assignments && *reader->now.at == '(') {
    read_definition(reader, words.items[0]);
    return (struct outcome){.succeeded = paths};
  }
  if (assignments >= MOST_WORDS)
    give_up(reader);
  /* Before a command, they hold for that command alone. */
  for (bool is_alone = assignments == words.count; assignments && words.count; assignments--) {
    if (is_alone || !reader->caller || text_after(words.items[0].text.data, "PATH="))
      paths = assign_word(reader, words.items[0], is_alone, paths);
    drop_first(&words);
  }
  struct outcome outcome = words.count ? run(reader, &words, paths) : undecided(paths);
  reader->follows_failure = false;
  return outcome;
}
