/* Pipelines, and lists of them. */
#include "shell/reader.h"

struct outcome in_branch(struct reader *reader, read_function *read, struct paths taken,
                         struct paths others) {
  unsigned clock = reader->clock;
  reader->depth++; /* so that a function which is defined in it counts as conditional */
  reader->doubts += is_live(others);
  struct outcome outcome = read(reader, taken);
  reader->doubts -= is_live(others);
  reader->depth--;
  if (is_live(others))
    forget_since(reader, clock);
  return outcome;
}

struct outcome in_subshell(struct reader *reader, read_function *read, struct paths paths) {
  struct place outer = reader->now;
  unsigned clock = reader->clock, changes = reader->changes;
  reader->now.exited = reader->now.returned = reader->now.broken = (struct paths){0};
  reader->level++;
  bool is_listed = reader->caller && is_live(paths);
  if (is_listed)
    list_words(reader, "(", NULL, NULL);
  struct outcome outcome = read(reader, paths);
  if (is_listed)
    list_words(reader, ")", NULL, NULL);
  struct paths jumped =
      either(reader->now.exited, either(reader->now.returned, reader->now.broken));
  outcome.succeeded = either(outcome.succeeded, jumped);
  outcome.failed = either(outcome.failed, jumped);
  if (reader->changes != changes) {
    struct step leave = {.kind = STEP_LEAVE};
    outcome = (struct outcome){take_step(reader, outcome.succeeded, leave),
                               take_step(reader, outcome.failed, leave),
                               take_step(reader, outcome.refused, leave)};
  }
  reader->level--;
  forget_since(reader, clock);
  reader->now.exited = outer.exited;
  reader->now.returned = outer.returned;
  reader->now.broken = outer.broken;
  return outcome;
}

static bool is_before_pipe(struct reader *reader) {
  skip_blanks(reader);
  return reader->now.at[0] == '|' && reader->now.at[1] != '|';
}

static bool is_before_ampersand(struct reader *reader) {
  skip_blanks(reader);
  return reader->now.at[0] == '&';
}

/* Only what follows a command shows that it ran in a subshell. It is read again if that matters. */
static struct outcome read_perhaps_apart(struct reader *reader, read_function *read,
                                         bool (*is_apart)(struct reader *), struct paths paths) {
  struct place start = reader->now;
  unsigned clock = reader->clock, effects = reader->changes + reader->jumps;
  struct outcome outcome = read(reader, paths);
  if (!is_apart(reader))
    return outcome;
  forget_since(reader, clock);
  if (reader->changes + reader->jumps == effects)
    return undecided(going_on(outcome));
  go_back(reader, &start);
  return undecided(going_on(in_subshell(reader, read, paths)));
}

static struct outcome read_pipeline(struct reader *reader, struct paths paths) {
  bool is_negated = false;
  for (const struct name *name; (name = peek_name(reader)) && name->role == ROLE_PREFIX;) {
    is_negated ^= *name->text.data == '!';
    reader->now.at += name->text.size;
    skip_text(reader, "-p ");
  }
  struct outcome outcome = read_perhaps_apart(reader, read_command, is_before_pipe, paths);
  while (is_before_pipe(reader)) {
    reader->now.at += reader->now.at[1] == '&' ? 2 : 1;
    skip_lines(reader);
    outcome = undecided(going_on(in_subshell(reader, read_command, outcome.succeeded)));
  }
  if (is_negated)
    return (struct outcome){.succeeded = either(outcome.failed, outcome.refused),
                            .failed = outcome.succeeded};
  return outcome;
}

static struct outcome read_chain(struct reader *reader, struct paths paths) {
  unsigned programs = reader->programs;
  bool was_recovering = reader->may_recover;
  struct outcome left = read_pipeline(reader, paths);
  for (bool is_and; (is_and = skip_text(reader, "&&")) || skip_text(reader, "||");) {
    skip_lines(reader);
    reader->follows_failure = !is_and;
    reader->may_recover |= !is_and && reader->programs != programs;
    reader->fallbacks += !is_and;
    struct outcome right = is_and ? in_branch(reader, read_pipeline, left.succeeded, left.failed)
                                  : in_branch(reader, read_pipeline,
                                              either(left.failed, left.refused), left.succeeded);
    reader->fallbacks -= !is_and;
    if (is_and) {
      right.failed = either(right.failed, left.failed);
      right.refused = either(right.refused, left.refused);
    } else {
      right.succeeded = either(right.succeeded, left.succeeded);
    }
    reader->follows_failure = false;
    left = right;
  }
  reader->may_recover = was_recovering;
  return left;
}

struct outcome read_statement(struct reader *reader, struct paths paths) {
  struct outcome outcome = read_perhaps_apart(reader, read_chain, is_before_ampersand, paths);
  const char *at = reader->now.at;
  reader->now.at += *at == '&' || (*at == ';' && at[1] != ';' && at[1] != '&');
  skip_lines(reader);
  return outcome;
}

static bool is_at_end(struct reader *reader) {
  const struct name *name = peek_name(reader);
  char next = *reader->now.at;
  return !next || next == ')' || next == ';' || (name && name->role == ROLE_CLOSER);
}

struct outcome read_condition(struct reader *reader, struct paths paths) {
  reader->conditions++;
  struct outcome outcome = read_list(reader, paths);
  reader->conditions--;
  return outcome;
}

struct outcome read_list(struct reader *reader, struct paths paths) {
  struct outcome last = {.succeeded = paths};
  if (++reader->depth > MOST_DEPTH)
    give_up(reader);
  for (skip_lines(reader); !is_at_end(reader);)
    last = read_statement(reader, going_on(last));
  reader->depth--;
  return last;
}
