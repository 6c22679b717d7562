#include "platform/process.h"

#include "base/text.h"
#include "platform/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { OUTPUT_LIMIT = 1 << 20, POLL_MILLISECONDS = 20 };

/* A process stuck in the kernel ignores even SIGKILL, so it gets this long and is then left. */
static const double grace_seconds = 0.25;

double process_clock(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct list environment_for(struct arena *arena, struct process_request request) {
  const char *without = request.workshop ? "TMPDIR" : request.without;
  struct list variables = {0};
  for (char **variable = environ; variable && *variable; variable++) {
    const char *rest = without ? text_after(*variable, without) : NULL;
    if (!rest || *rest != '=')
      list_add(arena, &variables, *variable);
  }
  if (request.workshop)
    list_add(arena, &variables, text_format(arena, "TMPDIR=%s", request.workshop));
  list_add(arena, &variables, NULL);
  return variables;
}

/* The child shares no stream with us: a stuck one would keep `$(cudacompat ...)` waiting. */
static int spawn(pid_t *child, char **arguments, char **environment, int output, bool is_compiler) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  int error = posix_spawn_file_actions_init(&actions);
  if (error)
    return error;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, is_compiler ? POSIX_SPAWN_SETPGROUP : 0);
  error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  if (!error && is_compiler)
    error = posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  else if (!error)
    error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  if (!error)
    error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!error)
    error = posix_spawn(child, arguments[0], &actions, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/* ECHILD counts as ended: a host that ignores SIGCHLD, or reaps all its children, leaves no status.
 */
static bool has_ended(pid_t child, int *status) {
  pid_t reaped = waitpid(child, status, WNOHANG);
  return reaped > 0 || (reaped < 0 && errno == ECHILD);
}

/* Returns false once there can be no more. What is past the limit is dropped, a piece at a call. */
static bool read_available(int input, struct process_result *result) {
  char surplus[1 << 16];
  while (result->size < OUTPUT_LIMIT) {
    ssize_t got = read(input, result->output + result->size, OUTPUT_LIMIT - result->size);
    if (got <= 0)
      return got < 0;
    result->size += (size_t)got;
  }
  return read(input, surplus, sizeof surplus) != 0;
}

/* Watches the process and not only the pipe, which a grandchild may keep open. */
static bool await(pid_t child, int input, double seconds, struct process_result *result,
                  int *status) {
  double deadline = process_clock() + seconds;
  struct pollfd watched = {.fd = input, .events = POLLIN};
  for (;;) {
    bool ended = has_ended(child, status);
    bool open = read_available(input, result);
    if (ended || process_clock() >= deadline)
      return ended;
    poll(&watched, open, open ? POLL_MILLISECONDS : 1);
  }
}

struct process_result process_run(struct arena *arena, struct process_request request) {
  struct process_result result = {.output = arena_alloc(arena, OUTPUT_LIMIT + 1)};
  struct list environment = environment_for(arena, request), terminated = {0};
  list_extend(arena, &terminated, request.arguments);
  list_add(arena, &terminated, NULL);

  int ends[2], status = 0;
  pid_t child = 0;
  if (pipe2(ends, O_CLOEXEC) != 0)
    return (struct process_result){PROCESS_NOT_STARTED, strerror(errno), result.output, 0, 0};
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  int error = spawn(&child, (char **)terminated.items, (char **)environment.items, ends[1],
                    request.workshop != NULL);
  close(ends[1]);
  if (error) {
    result.end = PROCESS_NOT_STARTED;
    result.reason = strerror(error);
  } else if (!await(child, ends[0], request.seconds, &result, &status)) {
    kill(request.workshop ? -child : child, SIGKILL);
    await(child, ends[0], grace_seconds, &result, &status);
    result.end = PROCESS_TIMED_OUT;
  } else if (WIFSIGNALED(status)) {
    result.end = PROCESS_KILLED;
    result.reason = strsignal(WTERMSIG(status));
  } else {
    result.status = WEXITSTATUS(status);
  }
  close(ends[0]);
  return result;
}

enum { CHANNEL = STDERR_FILENO + 1, ANSWER_LIMIT = 1 << 16, MOST_SECONDS_ALONE = 600 };

/* A second fork leaves the host no child to reap, and whoever reads its output nothing to wait for.
 */
static void become_detached(int output) {
  if (setsid() < 0 || fork() != 0)
    _exit(0);
  int moved = fcntl(output, F_DUPFD, CHANNEL + 1), nothing = open("/dev/null", O_RDWR);
  for (int stream = 0; stream < CHANNEL; stream++)
    dup2(nothing, stream);
  dup2(moved, CHANNEL);
  fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
  for (int other = CHANNEL + 1; other < 256; other++)
    close(other);
  (void)signal(SIGALRM, SIG_DFL);
  alarm(MOST_SECONDS_ALONE);
}

bool process_fork(struct arena *arena, double seconds, int *channel, const char **answer) {
  char *text = arena_alloc(arena, ANSWER_LIMIT);
  double deadline = process_clock() + seconds;
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    return false;
  pid_t child = fork();
  if (child == 0) {
    become_detached(ends[1]);
    *channel = CHANNEL;
    return true;
  }
  close(ends[1]);
  struct pollfd watched = {.fd = ends[0], .events = POLLIN};
  for (size_t size = 0; !*answer && process_clock() < deadline;) {
    if (poll(&watched, 1, POLL_MILLISECONDS) <= 0)
      continue;
    ssize_t got = read(ends[0], text + size, ANSWER_LIMIT - size);
    if (got <= 0)
      break;
    size += (size_t)got;
    *answer = text[size - 1] ? NULL : text; /* a whole one ends in a zero */
  }
  close(ends[0]);
  if (child > 0)
    waitpid(child, NULL, 0);
  return false;
}

void process_answer(int channel, const char *answer) {
  _exit(write(channel, answer, strlen(answer) + 1) < 0);
}

bool process_has_terminal(int descriptor) {
  return isatty(descriptor);
}

static unsigned generation;

static void count_fork(void) {
  generation++;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, count_fork);
}

unsigned process_generation(void) {
  return generation;
}

FILE *process_claim_output(void) {
  /* A crash here is an answer, not something to dump; and nobody reads ours once the parent dies.
   */
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#ifdef SYS_close_range
  syscall(SYS_close_range, STDERR_FILENO + 1, ~0U, 0); /* whatever the host leaked to us */
#endif
  int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  return fdopen(output, "w");
}

void process_start_command(void) {}

const char *process_own_program(struct arena *arena) {
  const char *path = real_path(arena, "/proc/self/exe");
  return path ? path : "/proc/self/exe"; /* it was upgraded while it ran */
}
