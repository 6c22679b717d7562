/* What a shell script does with environment modules, on each path that a run of it could take.
   None of it is run. */
#ifndef CUDACOMPAT_SCRIPT_H
#define CUDACOMPAT_SCRIPT_H

#include "base/text.h"

enum step_kind {
  STEP_START,
  STEP_MODULE,    /* `words` are the command's; an empty one is not known */
  STEP_WORK,      /* a program runs with the modules that are loaded; `words` may name job parts */
  STEP_UNRELATED, /* a program runs that does not rest on them, such as a container */
  STEP_UNKNOWN,   /* something that may load or unload any */
  STEP_LEAVE,     /* the subshell at `level` ends */
};

/* What the script has done so far that may put other programs first on its PATH. */
enum preparation { PREPARED_NOTHING, PREPARED_BY_SOURCE, PREPARED_ENVIRONMENT };

/* The steps form a tree, and each path is the way from its root to one of them. */
struct step {
  enum step_kind kind;
  size_t before;  /* an index in `steps` */
  unsigned level; /* how many subshells it is in */
  size_t line;
  struct list words;
  const char *program; /* of work, as it is written */
  enum preparation preparation;
  bool is_fatal;  /* work whose failure would end the script, by `set -e` */
  bool ends_path; /* one that does not end in a certain failure */
};

struct directive {
  size_t line;
  const char *text;
};

struct script {
  struct list steps; /* each comes after the one before it */
  struct list directives;
  bool is_incomplete; /* the paths go on, in ways that are not known */
};

/* Names between blanks, as lua/cudacompat/data/programs.lua describes them. */
struct programs {
  const char *utility, *unrelated, *launcher, *activator, *endings;
};

/* `text` has a zero after it. A directive is a comment that starts its line with `marker`. */
struct script script_read(struct arena *arena, struct bytes text, const char *marker,
                          const struct programs *programs);

/* Stands in a word for a piece that is not known. */
#define HOLE "${?}"

/* Where a script would start, if it is read on the machine that has its files. */
struct caller {
  struct list arguments; /* from $0 */
  struct list variables; /* each as NAME=value */
  struct list watched;   /* variables that the caller keeps; each reads as $NAME */
  bool inherits;         /* other variables are this process's */
};

/* With a caller, there are also the commands `(` and `)` around a subshell, `= NAME VALUE` and
   `export NAME VALUE`. */
struct command {
  struct list
      words; /* one that is not known stands as it was written, or with a caller has holes */
  size_t line;
  unsigned branch; /* 0 unless it runs only under a condition that is not decided */
  /* The rest is there only with a caller. */
  const char *written, *folder;
  bool is_conditional, is_fallback;
  bool is_followed; /* the commands of the file that it sources come next */
};

/* The commands that a run of the script could reach. With no `caller`, no variable is set and no
   file is read. Returns false if the rest of the text was not understood. */
bool script_commands(struct arena *arena, struct bytes text, const struct caller *caller,
                     struct list *commands);

#endif
