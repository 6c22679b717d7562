/* Child processes that cannot hold up their caller. */
#ifndef CUDACOMPAT_PROCESS_H
#define CUDACOMPAT_PROCESS_H

#include "base/arena.h"

#include <stdio.h>

enum process_end { PROCESS_EXITED, PROCESS_KILLED, PROCESS_TIMED_OUT, PROCESS_NOT_STARTED };

struct process_result {
  enum process_end end;
  const char *reason; /* the signal, or why it did not start */
  char *output;       /* all that it wrote before it ended, however it ended */
  size_t size;
  int status; /* that it exited with */
};

struct process_request {
  struct list arguments; /* the first is the program's path */
  double seconds;
  const char *without; /* a variable to withhold, or NULL */
  /* For a compiler: the folder for its temporary files. Its errors then count as output, and its
     own children end with it. */
  const char *workshop;
};

struct process_result process_run(struct arena *arena, struct process_request request);

/* Starts a copy of this process that shares no stream with it, and outlives it if it has to.
   In the copy it returns true, and sets `channel`. Here it waits for the answer, for at most
   `seconds`; `answer` stays NULL if none came. */
bool process_fork(struct arena *arena, double seconds, int *channel, const char **answer);

/* For that copy, which it ends. */
void process_answer(int channel, const char *answer);

bool process_has_terminal(int descriptor);

/* Seconds on a clock that is never set. */
double process_clock(void);

/* A number that is higher in a forked child than it was in the parent. */
unsigned process_generation(void);

/* For the child: returns a stream for its answer, which no library can write to by accident. */
FILE *process_claim_output(void);

/* For the packaged command: prepares its standard streams. */
void process_start_command(void);

/* A path that starts this process's own program again. */
const char *process_own_program(struct arena *arena);

#endif
