/* Compound commands: branches, loops and groups. */
#include "platform/files.h"
#include "shell/reader.h"

enum { MOST_ROUNDS = 8 };

static bool accept_keyword(struct reader *reader, const char *keyword) {
  const struct name *name = peek_name(reader);
  return name && is_word((struct word){name->text, true}, keyword) && skip_text(reader, keyword);
}

static void expect(struct reader *reader, const char *keyword) {
  if (!accept_keyword(reader, keyword))
    give_up(reader);
}

static struct outcome merged(struct outcome a, struct outcome b) {
  return (struct outcome){either(a.succeeded, b.succeeded), either(a.failed, b.failed),
                          either(a.refused, b.refused)};
}

static struct outcome read_alternative(struct reader *reader, struct paths taken,
                                       struct paths others) {
  unsigned outer = reader->branch;
  reader->branch = is_live(others) ? ++reader->branches : outer;
  struct outcome outcome = in_branch(reader, read_list, taken, others);
  reader->branch = outer;
  return outcome;
}

/* From its condition to before `fi`. */
static struct outcome read_branches(struct reader *reader, struct paths paths) {
  unsigned programs = reader->programs;
  bool was_recovering = reader->may_recover;
  struct outcome condition = read_condition(reader, paths), rest = {0};
  reader->may_recover |= reader->programs != programs;
  struct paths otherwise = either(condition.failed, condition.refused);
  expect(reader, "then");
  struct outcome taken = read_alternative(reader, condition.succeeded, otherwise);
  if (++reader->depth > MOST_DEPTH)
    give_up(reader);
  if (accept_keyword(reader, "elif"))
    rest = in_branch(reader, read_branches, otherwise, condition.succeeded);
  else if (accept_keyword(reader, "else"))
    rest = read_alternative(reader, otherwise, condition.succeeded);
  else
    rest.succeeded = otherwise;
  reader->depth--;
  reader->may_recover = was_recovering;
  return merged(taken, rest);
}

struct matching {
  bool may, must;
};

static struct matching read_patterns(struct reader *reader, const char *subject) {
  struct matching matching = {false, false};
  skip_text(reader, "(");
  do {
    struct word word = read_word(reader);
    const char *pattern = subject ? value_of(reader, word) : NULL;
    bool has_quotes = pattern && strlen(pattern) != word.text.size;
    bool is_decided = is_known_text(pattern) && !strpbrk(pattern, has_quotes ? "*?[\\" : "[");
    bool matches = is_word(word, "*") || (is_decided && name_matches(pattern, subject));
    matching = (struct matching){matching.may || matches || !is_decided, matching.must || matches};
  } while (skip_text(reader, "|"));
  if (!skip_text(reader, ")"))
    give_up(reader);
  return matching;
}

static struct outcome read_case(struct reader *reader, struct paths paths) {
  const char *subject = value_of(reader, read_word(reader));
  subject = is_known_text(subject) ? subject : NULL;
  struct outcome outcome = {0};
  struct paths none = {0}, earlier = none;
  skip_lines(reader);
  if (!is_word(read_word(reader), "in"))
    give_up(reader);
  for (skip_lines(reader); !reader->is_lost && !accept_keyword(reader, "esac");
       skip_lines(reader)) {
    struct matching matching = read_patterns(reader, subject);
    struct paths taken = matching.may ? paths : none;
    paths = matching.must ? none : paths;
    outcome = merged(outcome, read_alternative(reader, taken, either(paths, earlier)));
    earlier = either(earlier, taken);
    if (skip_text(reader, ";;&") || skip_text(reader, ";&"))
      give_up(reader);
    skip_text(reader, ";;");
  }
  outcome.succeeded = either(outcome.succeeded, paths);
  return outcome;
}

struct loop {
  enum { LOOP_FOR, LOOP_WHILE, LOOP_UNTIL } kind;
  struct bytes variable;
  struct list values; /* none unless all are known */
  bool may_be_empty;
};

/* Returns the paths that go round again, and adds those that leave to `done`. */
static struct paths read_round(struct reader *reader, const struct loop *loop, struct paths live,
                               struct paths *done) {
  if (loop->kind != LOOP_FOR) {
    struct outcome condition = read_condition(reader, live);
    struct paths failed = either(condition.failed, condition.refused);
    live = loop->kind == LOOP_WHILE ? condition.succeeded : failed;
    *done = either(*done, loop->kind == LOOP_WHILE ? failed : condition.succeeded);
  }
  skip_lines(reader);
  expect(reader, "do");
  live = going_on(read_list(reader, live));
  expect(reader, "done");
  *done = either(*done, reader->now.broken);
  return either(live, reader->now.broken);
}

/* One round stands for all if the body neither jumps nor touches modules. */
static struct outcome read_loop(struct reader *reader, const struct loop *loop, struct paths live) {
  struct paths outer = reader->now.broken, none = {0}, done = loop->may_be_empty ? live : none;
  const char *start = reader->now.at;
  unsigned clock = reader->clock, changes = reader->changes, jumps = reader->jumps;
  size_t count = loop->values.count;
  reader->loops++;
  for (size_t round = 0;; round++) {
    reader->now.broken = none;
    if (loop->variable.size)
      assign(reader, loop->variable, count ? loop->values.items[round] : NULL);
    live = read_round(reader, loop, live, &done);
    if (!count || reader->jumps != jumps)
      forget_since(reader, clock);
    bool matters = reader->changes != changes || reader->jumps != jumps;
    if (!matters || !is_live(live) || round + 1 == (count ? count : 2))
      break;
    if (!count && loop->kind == LOOP_FOR)
      done = either(done, live);
    struct place again = reader->now;
    again.at = start;
    go_back(reader, &again);
  }
  if (!count && reader->changes != changes)
    live = lose_track(reader, live); /* in the rounds that were not followed */
  forget_since(reader, clock);
  reader->loops--;
  reader->now.broken = outer;
  return undecided(either(done, live));
}

static struct outcome read_for(struct reader *reader, struct paths paths) {
  struct loop loop = {.kind = LOOP_FOR, .may_be_empty = true};
  skip_blanks(reader);
  if (*reader->now.at == '(') {
    skip_arithmetic(reader);
  } else {
    loop.variable = read_word(reader).text;
    skip_lines(reader);
  }
  bool has_list = skip_text(reader, "in"), is_known = has_list;
  for (struct word word; has_list && (word = read_word(reader)).text.size;) {
    struct list fields = fields_of(reader, &word, 1);
    bool is_unknown = fields.count && !is_known_text(fields.items[0]);
    bool is_pattern = !memchr(word.text.data, '$', word.text.size) && word.text.data[0] != '`';
    loop.may_be_empty &= !is_pattern && (is_unknown || !fields.count);
    is_known &= !is_unknown;
    list_extend(reader->arena, &loop.values, fields);
  }
  loop.values.count = is_known && loop.values.count <= MOST_ROUNDS ? loop.values.count : 0;
  skip_text(reader, ";");
  return read_loop(reader, &loop, paths);
}

static struct outcome read_brackets(struct reader *reader, struct paths paths) {
  struct words words = {.count = 1, .items = {{{"[[", 2}, true}}};
  while (!reader->is_lost && !is_word(words.items[words.count - 1], "]]")) {
    skip_lines(reader);
    struct word word = read_word(reader);
    if (words.count == MOST_WORDS || !*word.text.data)
      give_up(reader);
    else if (word.text.size)
      words.items[words.count++] = word;
    else /* an operator */
      words.has_more = *reader->now.at++;
  }
  return test_of(reader, &words, paths);
}

static struct outcome read_parentheses(struct reader *reader, struct paths paths) {
  if (reader->now.at[1] == '(') {
    skip_arithmetic(reader);
    return undecided(paths);
  }
  reader->now.at++;
  struct outcome outcome = in_subshell(reader, read_list, paths);
  if (!skip_text(reader, ")"))
    give_up(reader);
  return outcome;
}

static struct outcome read_compound(struct reader *reader, const struct name *keyword,
                                    struct paths paths) {
  struct outcome outcome = {.succeeded = paths};
  reader->now.at += keyword->text.size;
  switch (keyword->role) {
  case ROLE_IF:
    outcome = read_branches(reader, paths);
    expect(reader, "fi");
    return outcome;
  case ROLE_GROUP:
    outcome = read_list(reader, paths);
    expect(reader, "}");
    return outcome;
  case ROLE_FOR:
    return read_for(reader, paths);
  case ROLE_WHILE:
    return read_loop(reader,
                     &(struct loop){.kind = *keyword->text.data == 'w' ? LOOP_WHILE : LOOP_UNTIL},
                     paths);
  case ROLE_CASE:
    return read_case(reader, paths);
  case ROLE_BRACKETS:
    return read_brackets(reader, paths);
  case ROLE_DEFINE:
    read_definition(reader, read_word(reader));
    return outcome;
  default:
    give_up(reader);
    return outcome;
  }
}

struct outcome read_command(struct reader *reader, struct paths paths) {
  if (++reader->depth > MOST_DEPTH)
    give_up(reader);
  const struct name *name = peek_name(reader);
  const char *start = reader->now.at;
  struct outcome outcome;
  if (*start == '(')
    outcome = read_parentheses(reader, paths);
  else if (name && name->role > ROLE_PREFIX)
    outcome = read_compound(reader, name, paths);
  else
    outcome = read_simple(reader, paths);
  while (skip_redirection(reader))
    continue;
  if (reader->now.at == start)
    give_up(reader);
  reader->depth--;
  return outcome;
}
