/* Runs a user's command as if it had been run directly, and keeps a copy of what it writes. */
#ifndef CUDACOMPAT_RELAY_H
#define CUDACOMPAT_RELAY_H

#include "base/transcript.h"

struct relay_result {
  int status;          /* as a shell gives it */
  int signal;          /* that ended it, or 0 */
  bool was_stopped;    /* somebody asked it to end, so its ending is no failure of its own */
  const char *problem; /* why it did not start, or NULL */
};

/* The first of `arguments` is looked for on PATH. */
struct relay_result relay_run(struct arena *arena, struct list arguments,
                              struct transcript *transcript);

/* Ends this process as that signal ended the command, so that a shell's loop stops too. */
void relay_end_by(int signal);

#endif
