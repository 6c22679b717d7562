/* What the files that read a script share. The text is followed as it is parsed, for all live
   paths at once; a loop or a function is parsed again each time. Dead code has no paths. */
#ifndef CUDACOMPAT_READER_H
#define CUDACOMPAT_READER_H

#include "shell/script.h"

#include <stdint.h>

enum { MOST_BYTES = 256 << 10, BREAK = '\1' /* between the fields of a value */ };
enum { MOST_STEPS = 256, MOST_WORDS = 160, MOST_DOCUMENTS = 8, MOST_DEPTH = 48, NAME_SLOTS = 1024 };

/* A set of paths, each by the index of its last step. */
struct paths {
  uint64_t bits[MOST_STEPS / 64];
};

/* A command whose status is not known has its paths in both of the first two. */
struct outcome {
  struct paths succeeded, failed;
  struct paths refused; /* a module or a program failed, which counts only if the script asks */
};

enum role {
  ROLE_PROGRAM,
  ROLE_FUNCTION,
  ROLE_UTILITY,
  ROLE_UNRELATED,
  ROLE_LAUNCHER,
  ROLE_ACTIVATOR,
  ROLE_SOURCE,
  ROLE_MODULE,
  ROLE_TRUE,
  ROLE_FALSE,
  ROLE_TEST,
  ROLE_EXIT,
  ROLE_EXEC,
  ROLE_RETURN,
  ROLE_BREAK,
  ROLE_EXPORT,
  ROLE_LOCAL,
  ROLE_READ,
  ROLE_SHIFT,
  ROLE_CHMOD,
  ROLE_ALIAS,
  /* Keywords. */
  ROLE_PREFIX,
  ROLE_IF,
  ROLE_FOR,
  ROLE_WHILE,
  ROLE_CASE,
  ROLE_GROUP,
  ROLE_BRACKETS,
  ROLE_DEFINE,
  ROLE_CLOSER,
};

/* One name, both as a command and as a variable. */
struct name {
  struct bytes text;
  enum role role;
  unsigned assigned_at;
  const char *value; /* NULL if it is not known */
  const char *body;
};

struct word {
  struct bytes text;
  bool is_plain; /* it has no quote, expansion or pattern */
};

struct words {
  size_t count;
  bool has_more;
  struct word items[MOST_WORDS];
};

/* All that is put back in order to read some text again. */
struct place {
  const char *at;
  size_t document_count;
  struct paths exited, returned, broken;
};

struct reader {
  struct arena *arena;
  const char *start, *end, *marker;
  struct place now;
  struct word documents[MOST_DOCUMENTS]; /* here-documents that start on the next line */
  bool strips_tabs[MOST_DOCUMENTS];
  struct script script;
  struct list *commands; /* where those are asked for, in the place of steps */
  unsigned branch, branches;

  const struct caller *caller;
  char *texts;                     /* the script and then the files that it sources, up to `end` */
  const char *script_end, *source; /* where the first of those ends; the path of the present one */
  size_t script_line;              /* the last that was reached */
  unsigned doubts, fallbacks;      /* undecided branches that the text is in; those after || */
  bool has_unseen_variables;

  struct name *names;
  size_t name_count;
  struct list script_endings;
  struct list assigned;
  unsigned clock, locals;
  struct list arguments; /* of the function that runs; NULL for one that is not known */

  bool exits_on_error, has_wrapper; /* a variable holds the command of a container or a shell */
  unsigned conditions, depth, level, loops, changes, jumps;
  enum preparation preparation;
  unsigned programs; /* counts those that were met */
  bool may_recover;  /* what runs now depends on a program's status, so it may be a fallback */
  bool is_defining, follows_failure, has_module_functions;
  bool is_lost; /* the syntax is not understood, or a limit is reached */
  size_t budget;

  const char *counted_to, *last_directive, *peeked_at;
  size_t line;
  struct name *peeked;
};

static inline struct paths either(struct paths a, struct paths b) {
  for (size_t i = 0; i < COUNT_OF(a.bits); i++)
    a.bits[i] |= b.bits[i];
  return a;
}

static inline bool is_live(struct paths paths) {
  uint64_t any = 0;
  for (size_t i = 0; i < COUNT_OF(paths.bits); i++)
    any |= paths.bits[i];
  return any;
}

static inline bool has_path(struct paths paths, size_t index) {
  return paths.bits[index / 64] >> index % 64 & 1;
}

static inline struct outcome undecided(struct paths paths) {
  return (struct outcome){.succeeded = paths, .failed = paths};
}

static inline struct paths going_on(struct outcome outcome) {
  return either(outcome.succeeded, outcome.failed);
}

static inline void prepare(struct reader *reader, enum preparation preparation) {
  reader->preparation = preparation > reader->preparation ? preparation : reader->preparation;
}

static inline bool is_known_text(const char *value) {
  return value && !strchr(value, '$');
}

static inline bool is_word(struct word word, const char *text) {
  return word.text.size == strlen(text) && memcmp(word.text.data, text, word.text.size) == 0;
}

/* steps.c */
void give_up(struct reader *reader);
void go_back(struct reader *reader, const struct place *place);
size_t line_at(struct reader *reader, const char *at);
struct paths take_step(struct reader *reader, struct paths paths, struct step step);
struct paths lose_track(struct reader *reader, struct paths paths);

/* names.c */
void names_start(struct reader *reader, const struct programs *programs);
struct name *name_find(const struct reader *reader, struct bytes text);
struct name *name_make(struct reader *reader, struct bytes text); /* NULL if there is no room */
void assign(struct reader *reader, struct bytes name, const char *value);
void forget_since(struct reader *reader, unsigned clock);

/* words.c */
void skip_filler(struct reader *reader);
void skip_lines(struct reader *reader);
void skip_arithmetic(struct reader *reader);
bool skip_redirection(struct reader *reader);
struct word read_word(struct reader *reader); /* empty at an operator */
const char *end_of_expansion(struct reader *reader, const char *at, bool is_quoted);
struct name *peek_name(struct reader *reader);

/* Also continued lines and a comment. These two run several times for each word. */
static inline void skip_blanks(struct reader *reader) {
  while (*reader->now.at == ' ')
    reader->now.at++;
  char next = *reader->now.at;
  if (next == '\t' || next == '\\' || next == '#')
    skip_filler(reader);
}

static inline bool skip_text(struct reader *reader, const char *text) {
  skip_blanks(reader);
  const char *at = reader->now.at;
  for (; *text; text++, at++)
    if (*at != *text)
      return false;
  reader->now.at = at;
  return true;
}

/* values.c */
size_t name_length(const char *text);
const char *array_of(struct reader *reader, struct word word); /* likewise, from "(a b)" */
const char *value_of(struct reader *reader, struct word word); /* NULL if it is not known */
struct list fields_of(struct reader *reader, const struct word *words, size_t count);
struct outcome test_of(struct reader *reader, const struct words *words, struct paths paths);

/* expansions.c, for a reader that has a caller */
const char *variable_of(struct reader *reader, struct bytes name); /* NULL if it is unset */
const char *expansion_at(struct reader *reader, const char **at, bool is_quoted);
const char *path_in_folder(struct reader *reader, const char *path); /* NULL if it is not known */

/* listing.c */
struct command *list_command(struct reader *reader, const struct words *words);
void list_words(struct reader *reader, const char *first, const char *second, const char *third);
struct paths list_assignment(struct reader *reader, struct word word, enum role role, bool is_sure,
                             struct paths in);
struct outcome list_for_caller(struct reader *reader, const struct words *words, enum role role,
                               struct paths in);

/* commands.c */
struct outcome read_simple(struct reader *reader, struct paths paths);
void read_definition(struct reader *reader, struct word name);

/* programs.c */
void note_script(struct reader *reader, struct word word);
void note_value(struct reader *reader, struct bytes value);
bool has_work_already(const struct reader *reader, struct paths paths);
struct paths run_program(struct reader *reader, const struct words *words, struct paths in);

/* compound.c */
struct outcome read_command(struct reader *reader, struct paths paths);

/* lists.c */
typedef struct outcome read_function(struct reader *reader, struct paths paths);
struct outcome read_list(struct reader *reader, struct paths paths);
struct outcome read_condition(struct reader *reader, struct paths paths);
struct outcome read_statement(struct reader *reader, struct paths paths);
struct outcome in_subshell(struct reader *reader, read_function *read, struct paths paths);
struct outcome in_branch(struct reader *reader, read_function *read, struct paths taken,
                         struct paths others);

#endif
