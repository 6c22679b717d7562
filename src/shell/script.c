#include "shell/reader.h"

static bool is_for_a_shell(struct bytes text) {
  return !text_after(text.data, "#!") ||
         bytes_find((struct bytes){text.data, strcspn(text.data, "\n")}, "sh");
}

/* Past the last of these, a script can add nothing to the work that it has done. */
static const char *last_mention(const struct reader *reader) {
  const char *const words[] = {reader->marker, "module", "ml ", "ml\t", "het-group"};
  const char *last = reader->start;
  for (size_t i = 0; i < COUNT_OF(words); i++)
    for (const char *at = last; (at = strstr(at, words[i])); at++)
      last = at > last && name_length(at - 1) ? last : at;
  return last;
}

static bool has_work(struct list steps, const struct step *step) {
  while (step->kind != STEP_START && step->kind != STEP_WORK)
    step = steps.items[step->before];
  return step->kind == STEP_WORK;
}

/* The last command's failure is the script's, but its work may have been done by then. */
static void mark_ends(struct reader *reader, struct outcome last, struct paths exited) {
  struct list steps = reader->script.steps;
  for (size_t i = 0; i < steps.count; i++) {
    struct step *step = steps.items[i];
    step->ends_path = has_path(either(last.succeeded, exited), i) ||
                      (has_path(last.failed, i) && has_work(steps, step));
  }
}

/* Returns false if the text is over the limit, and was cut. */
static bool start_reading(struct reader *reader, struct bytes text,
                          const struct programs *programs) {
  size_t size = strlen(text.data) < MOST_BYTES ? strlen(text.data) : MOST_BYTES;
  reader->start = size < text.size ? text_slice(reader->arena, text.data, size) : text.data;
  reader->end = reader->start + size;
  reader->now.at = reader->counted_to = reader->last_directive = reader->start;
  reader->line = 1;
  reader->budget = size + 16384;
  names_start(reader, programs);
  list_add(reader->arena, &reader->script.steps, arena_alloc(reader->arena, sizeof(struct step)));
  return size == text.size;
}

/* A function's body may lie in any file that was sourced, so all are kept in one text. */
static void start_with_caller(struct reader *reader) {
  size_t size = (size_t)(reader->end - reader->start);
  reader->texts = arena_alloc(reader->arena, MOST_BYTES + size + 2);
  memcpy(reader->texts, reader->start, size);
  reader->texts[size] = '\n';
  reader->start = reader->now.at = reader->counted_to = reader->last_directive = reader->texts;
  reader->end = reader->script_end = reader->texts + size + 1;
  reader->source = list_first(reader->caller->arguments);
  for (size_t i = 1; i < reader->caller->arguments.count; i++)
    list_add(reader->arena, &reader->arguments, reader->caller->arguments.items[i]);
}

bool script_commands(struct arena *arena, struct bytes text, const struct caller *caller,
                     struct list *commands) {
  struct reader reader = {.arena = arena, .marker = "#\1", .commands = commands, .caller = caller};
  const char *activators = caller ? "conda mamba micromamba spack workon" : "";
  bool is_whole = start_reading(&reader, text, &(struct programs){"", "", "", activators, ""});
  if (caller)
    start_with_caller(&reader);
  struct paths live = {{1}};
  for (skip_lines(&reader); *reader.now.at && !reader.is_lost;)
    live = going_on(read_statement(&reader, live));
  return is_whole && !reader.is_lost;
}

struct script script_read(struct arena *arena, struct bytes text, const char *marker,
                          const struct programs *programs) {
  struct reader reader = {.arena = arena, .marker = marker};
  bool is_cut = !start_reading(&reader, text, programs);
  struct outcome last = {.succeeded = {{1}}};
  struct paths exited = {0};
  skip_lines(&reader);
  reader.is_lost = !is_for_a_shell(text);
  reader.exits_on_error = text_after(text.data, "#!") &&
                          bytes_find((struct bytes){text.data, strcspn(text.data, "\n")}, " -e");
  for (const char *mention = last_mention(&reader); *reader.now.at && !reader.is_lost;) {
    if (reader.now.at > mention && !reader.has_module_functions &&
        has_work_already(&reader, going_on(last))) {
      last = undecided(going_on(last));
      break;
    }
    struct outcome next = read_statement(&reader, going_on(last));
    reader.is_lost |= is_cut && !*reader.now.at; /* it may have been cut in a word */
    if (!reader.is_lost) {
      last = next;
      exited = reader.now.exited;
    }
  }
  /* What had run before the text was lost track of is still certain. */
  reader.script.is_incomplete = reader.is_lost || is_cut;
  mark_ends(&reader, reader.script.is_incomplete ? undecided(going_on(last)) : last, exited);
  return reader.script;
}
