/* Whether a program's run rests on the modules that are loaded. */
#include "shell/reader.h"

static bool starts_with(struct word word, const char *start) {
  return word.text.size >= strlen(start) && memcmp(word.text.data, start, strlen(start)) == 0;
}

static struct bytes base_name(struct word word) {
  const char *start = word.text.data, *end = start + word.text.size;
  end -= end[-1] == '"' || end[-1] == '\'';
  const char *name = end;
  while (name > start && name[-1] != '/' && name[-1] != '"' && name[-1] != '\'')
    name--;
  return (struct bytes){name, (size_t)(end - name)};
}

static enum role role_of(const struct reader *reader, struct word word) {
  struct bytes name = base_name(word);
  for (size_t i = 0; i < reader->script_endings.count; i++) {
    const char *ending = reader->script_endings.items[i];
    size_t length = strlen(ending);
    if (name.size > length && memcmp(name.data + name.size - length, ending, length) == 0)
      return ROLE_UNRELATED;
  }
  const struct name *known = name_find(reader, name);
  if (!known && name.size > strlen("apptainer") &&
      (bytes_find(name, "singularity") || bytes_find(name, "apptainer")))
    return ROLE_UNRELATED; /* a site's wrapper */
  if (!known && reader->has_wrapper && memchr(name.data, '$', name.size))
    return ROLE_UNRELATED;
  return known ? known->role : ROLE_PROGRAM;
}

void note_script(struct reader *reader, struct word word) {
  struct bytes text = base_name(word);
  struct name *name = text.size ? name_make(reader, text) : NULL;
  if (name && name->role == ROLE_PROGRAM)
    name->role = ROLE_UNRELATED;
}

void note_value(struct reader *reader, struct bytes value) {
  const char *separators = " \t\n()\"'";
  for (const char *at = value.data, *end = at + value.size; at < end && !reader->has_wrapper;) {
    size_t length = strcspn(at, separators);
    length = length < (size_t)(end - at) ? length : (size_t)(end - at);
    reader->has_wrapper =
        length && role_of(reader, (struct word){{at, length}, true}) == ROLE_UNRELATED;
    at += length + 1;
  }
}

/* The command only asks a program for its version, or makes an environment. */
static bool is_inquiry(const struct words *words) {
  bool is_python = starts_with((struct word){base_name(words->items[0]), true}, "python");
  for (size_t i = 1; i < words->count; i++) {
    struct word word = words->items[i];
    bool is_module = i == 2 && is_word(words->items[1], "-m");
    if (is_word(word, "--version") || is_word(word, "-version") || is_word(word, "--help") ||
        (i == 1 && (is_word(word, "-V") || (is_python && is_word(word, "-c")))) ||
        (is_module && (is_word(word, "venv") || is_word(word, "virtualenv"))))
      return true;
  }
  return false;
}

static bool installs_packages(const struct words *words) {
  for (size_t i = 1; i < words->count && i < 4; i++)
    if (is_word(words->items[i], "install") && bytes_find(words->items[i - 1].text, "pip"))
      return true;
  return false;
}

static const char *program_named(struct reader *reader, struct word word) {
  const char *value = word.is_plain ? NULL : value_of(reader, word);
  return value ? value : text_slice(reader->arena, word.text.data, word.text.size);
}

/* A launcher's options are not known, so any of its words may be the program. */
static struct step launched(struct reader *reader, const struct words *words) {
  struct step step = {.kind = STEP_WORK}, unrelated = {.kind = STEP_UNRELATED};
  const char *parts = "--het-group=";
  bool has_program = false;
  for (size_t i = 1; i < words->count; i++) {
    struct word word = words->items[i];
    if (starts_with(word, parts)) {
      const char *value = value_of(reader, word);
      list_add(reader->arena, &step.words, value ? value + strlen(parts) : "");
    } else if (starts_with(word, "--container") || starts_with(word, "--het-group") ||
               starts_with(word, "--export=NONE") || is_word(word, ":")) {
      return unrelated;
    } else if (word.text.data[0] != '-' && !is_digit(word.text.data[0])) {
      enum role role = role_of(reader, word);
      if (role == ROLE_UNRELATED || role == ROLE_ACTIVATOR ||
          (role == ROLE_UTILITY && !has_program))
        return unrelated;
      has_program |= role != ROLE_LAUNCHER;
      if (role != ROLE_LAUNCHER && (!step.program || bytes_find(base_name(word), "python")))
        step.program = program_named(reader, word);
    }
  }
  return has_program ? step : unrelated;
}

/* Any program may be a wrapper, as /usr/bin/time is. */
static bool wraps_unrelated(const struct reader *reader, const struct words *words) {
  for (size_t i = 1; i < words->count; i++)
    if (words->items[i].is_plain && role_of(reader, words->items[i]) == ROLE_UNRELATED)
      return true;
  return false;
}

bool has_work_already(const struct reader *reader, struct paths paths) {
  for (size_t i = 0; i < reader->script.steps.count; i++) {
    const struct step *step = reader->script.steps.items[i];
    if (has_path(paths, i) && (step->kind != STEP_WORK || step->words.count ||
                               (reader->exits_on_error && !step->is_fatal)))
      return false;
  }
  return true;
}

struct paths run_program(struct reader *reader, const struct words *words, struct paths in) {
  if (installs_packages(words))
    prepare(reader, PREPARED_ENVIRONMENT);
  if (!is_word(words->items[0], "srun") && has_work_already(reader, in))
    return in;
  struct step step = {.kind = STEP_UNRELATED};
  enum role role = role_of(reader, words->items[0]);
  if (role == ROLE_UTILITY)
    return in;
  if (role == ROLE_LAUNCHER)
    step = launched(reader, words);
  else if (role != ROLE_UNRELATED && role != ROLE_ACTIVATOR)
    step = (struct step){.kind = STEP_WORK, .program = program_named(reader, words->items[0])};
  step.preparation = step.kind == STEP_WORK ? reader->preparation : PREPARED_NOTHING;
  reader->programs += step.kind == STEP_WORK;
  if (is_inquiry(words) || reader->may_recover || wraps_unrelated(reader, words))
    step = (struct step){.kind = STEP_UNRELATED};
  const char *next = reader->now.at;
  bool is_tested = reader->conditions || (*next == '&' || *next == '|');
  step.is_fatal = step.kind == STEP_WORK && reader->exits_on_error && !is_tested;
  step.line = line_at(reader, next);
  return take_step(reader, in, step);
}
