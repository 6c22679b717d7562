/* Lists a script's commands. With a caller, it also follows `cd`, `shift` and `source`. */
#include "platform/files.h"
#include "shell/reader.h"

enum { MOST_COMMANDS = 4096, MOST_SOURCED_BYTES = 64 << 10 };

static const struct bytes working_folder = {"PWD", sizeof "PWD" - 1};

static struct command *add_command(struct reader *reader, const char *at) {
  struct command *command = arena_alloc(reader->arena, sizeof *command);
  if (!reader->caller || at < reader->script_end)
    reader->script_line = line_at(reader, at);
  command->line = reader->script_line;
  command->branch = reader->branch;
  command->is_conditional = reader->doubts || is_live(reader->now.returned);
  command->is_fallback = reader->fallbacks;
  command->folder = reader->caller ? variable_of(reader, working_folder) : NULL;
  list_add(reader->arena, reader->commands, command);
  if (reader->commands->count == MOST_COMMANDS)
    give_up(reader);
  return command;
}

void list_words(struct reader *reader, const char *first, const char *second, const char *third) {
  const char *words[] = {first, second, third};
  struct command *command = add_command(reader, reader->now.at);
  for (size_t i = 0; i < COUNT_OF(words) && words[i]; i++)
    list_add(reader->arena, &command->words, words[i]);
}

struct command *list_command(struct reader *reader, const struct words *words) {
  struct bytes first = words->items[0].text, last = words->items[words->count - 1].text;
  struct command *command = add_command(reader, first.data);
  for (size_t i = 0; i < words->count; i++) {
    struct bytes written = words->items[i].text;
    struct list fields = fields_of(reader, &words->items[i], 1);
    if (fields.count && !fields.items[0])
      fields.items[0] = text_slice(reader->arena, written.data, written.size);
    list_extend(reader->arena, &command->words, fields);
  }
  if (reader->caller)
    command->written =
        text_slice(reader->arena, first.data, (size_t)(last.data + last.size - first.data));
  else if (words->has_more)
    give_up(reader);
  return command;
}

struct paths list_assignment(struct reader *reader, struct word word, enum role role, bool is_sure,
                             struct paths in) {
  struct bytes name = {word.text.data, name_length(word.text.data)};
  if (!name.size || !is_live(in))
    return in;
  const char *sign = name.data + name.size, *end = word.text.data + word.text.size;
  const char *old = variable_of(reader, name),
             *value = role == ROLE_EXPORT && sign == end ? old : NULL;
  bool appends = *sign == '+';
  if (sign < end && sign[appends] == '=' && (is_sure || text_after(name.data, "PATH="))) {
    struct word text = {{sign + appends + 1, (size_t)(end - sign) - appends - 1}, false};
    bool is_array = text.text.size > 1 && *text.text.data == '(' && end[-1] == ')';
    value = is_array ? array_of(reader, text) : value_of(reader, text);
    value = value && appends && old ? text_format(reader->arena, "%s%s", old, value) : value;
  }
  assign(reader, name, value);
  reader->doubts += !is_sure;
  list_words(reader, role == ROLE_EXPORT ? "export" : "=",
             text_slice(reader->arena, name.data, name.size), value ? value : HOLE);
  reader->doubts -= !is_sure;
  return in;
}

static struct outcome change_folder(struct reader *reader, struct list words, struct paths in) {
  const char *named = words.count > 1 ? words.items[words.count - 1] : HOLE;
  const char *path = *named == '-' ? NULL : path_in_folder(reader, named);
  assign(reader, working_folder, path);
  struct outcome outcome = {.succeeded = in};
  if (!path || !is_folder(path))
    outcome.refused = in;
  return outcome;
}

/* What `set` and `shift` make of the arguments. */
static void change_arguments(struct reader *reader, struct list words) {
  bool shifts = text_equal(words.items[0], "shift");
  if (shifts && words.count == 1 && !reader->doubts && !reader->loops && reader->arguments.count) {
    reader->arguments.items++;
    reader->arguments.count--;
  } else if (shifts || (words.count > 1 && text_equal(words.items[1], "--"))) {
    reader->arguments = (struct list){0};
    for (int i = 0; i < 9; i++)
      list_add(reader->arena, &reader->arguments, HOLE);
  }
}

/* Returns the file's text, now at the end of the reader's own; or NULL. The caller knows what
   `activate` does, and the system's own files set up no environment. */
static const char *add_text(struct reader *reader, const char *path) {
  size_t size = 0, used = (size_t)(reader->end - reader->script_end);
  bool is_wanted = path && !text_after(path_name(path), "activate") && !strstr(path, "/init/") &&
                   !strstr(path, "/etc/profile") && file_info(path).size <= MOST_SOURCED_BYTES;
  const char *text =
      is_wanted ? file_contents(reader->arena, path, MOST_SOURCED_BYTES, &size) : NULL;
  if (!text || used + size + 2 > MOST_BYTES || strlen(text) < size)
    return NULL;
  char *copy = reader->texts + (reader->end - reader->texts) + 1;
  memcpy(copy, text, size);
  copy[size] = '\n';
  reader->end = copy + size + 1;
  reader->budget += size;
  return copy;
}

/* Text that is not understood ends only its own file. */
static struct outcome follow_source(struct reader *reader, struct command *command,
                                    struct paths in) {
  const char *path =
      command->words.count > 1 ? path_in_folder(reader, command->words.items[1]) : NULL;
  const char *text = reader->is_lost ? NULL : add_text(reader, path),
             *outer_source = reader->source;
  if (!text) {
    reader->has_unseen_variables = true;
    return (struct outcome){.succeeded = in, .refused = in};
  }
  struct place outer = reader->now;
  struct list outer_arguments = reader->arguments;
  if (command->words.count > 2)
    reader->arguments =
        (struct list){.items = command->words.items + 2, .count = command->words.count - 2};
  reader->now = (struct place){.at = text};
  reader->source = path;
  read_list(reader, in);
  command->is_followed = !reader->is_lost && !*reader->now.at;
  reader->has_unseen_variables |= !command->is_followed;
  reader->is_lost = reader->commands->count >= MOST_COMMANDS;
  reader->now = outer;
  reader->source = outer_source;
  reader->arguments = outer_arguments;
  if (reader->is_lost)
    give_up(reader);
  return (struct outcome){.succeeded = in};
}

struct outcome list_for_caller(struct reader *reader, const struct words *words, enum role role,
                               struct paths in) {
  if (!is_live(in))
    return undecided(in);
  struct command *command = list_command(reader, words);
  const char *name = command->words.count ? command->words.items[0] : "";
  if (role == ROLE_SHIFT) {
    change_arguments(reader, command->words);
  } else if (text_has_word("cd pushd popd", name)) {
    return change_folder(reader, command->words, in);
  } else if (role >= ROLE_ACTIVATOR && role <= ROLE_MODULE) {
    reader->changes++; /* so that each round of a loop is read */
    if (text_has_word("source .", name))
      return follow_source(reader, command, in);
    reader->has_unseen_variables = true;
  } else if (role == ROLE_EXEC && command->words.count > 1) {
    return (struct outcome){0};
  }
  return reader->conditions ? undecided(in) : (struct outcome){.succeeded = in, .refused = in};
}
