#include "platform/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { STREAMS = 2, PIECE = 1 << 16, NOT_RUNNABLE = 126, NOT_FOUND = 127, BY_SIGNAL = 128 };

/* Carries what the command writes to one of our own streams. A closed end is -1. */
struct channel {
  int stream, ours, theirs;
};

static void close_end(int *end) {
  if (*end >= 0)
    close(*end);
  *end = -1;
}

static void copy_window_size(const struct channel *channel) {
  struct winsize size;
  if (ioctl(channel->stream, TIOCGWINSZ, &size) == 0)
    ioctl(channel->ours, TIOCSWINSZ, &size);
}

/* A command shows colours and progress only on a terminal. */
static bool open_terminal(struct channel *channel) {
  char name[64];
  struct termios modes;
  if (tcgetattr(channel->stream, &modes) != 0)
    return false;
  channel->ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (channel->ours >= 0 && unlockpt(channel->ours) == 0 &&
      ptsname_r(channel->ours, name, sizeof name) == 0)
    channel->theirs = open(name, O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (channel->theirs < 0) {
    close_end(&channel->ours);
    return false;
  }
  modes.c_oflag &= ~(tcflag_t)OPOST; /* the real terminal does that */
  tcsetattr(channel->theirs, TCSANOW, &modes);
  copy_window_size(channel);
  return true;
}

/* A channel that cannot be opened stays closed, and the command then gets the stream itself. */
static void open_channel(struct channel *channel) {
  int ends[2];
  if (fcntl(channel->stream, F_GETFD) < 0)
    return;
  if (!open_terminal(channel) && pipe2(ends, O_CLOEXEC) == 0)
    *channel = (struct channel){channel->stream, ends[0], ends[1]};
  fcntl(channel->ours, F_SETFL, O_NONBLOCK);
}

static bool are_streams_joined(void) {
  struct stat output, errors;
  return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
         output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

/* A descriptor of -1 leaves that stream as ours is. */
static int spawn(pid_t *child, char **arguments, const int descriptors[3], const sigset_t *mask) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  int error = posix_spawn_file_actions_init(&actions);
  if (error)
    return error;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, mask);
  for (int stream = 0; stream < 3 && !error; stream++)
    if (descriptors[stream] >= 0)
      error = posix_spawn_file_actions_adddup2(&actions, descriptors[stream], stream);
  if (!error)
    error = posix_spawnp(child, arguments[0], &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static bool write_all(int stream, struct bytes bytes) {
  while (bytes.size) {
    ssize_t written = write(stream, bytes.data, bytes.size);
    if (written >= 0)
      bytes = (struct bytes){bytes.data + written, bytes.size - (size_t)written};
    else if (errno == EAGAIN)
      poll(&(struct pollfd){.fd = stream, .events = POLLOUT}, 1, -1);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

/* Returns whether there was a piece. If nobody reads ours any more, the command learns of it. */
static bool pass_piece(struct channel *channel, struct transcript *transcript) {
  char piece[PIECE];
  ssize_t got = channel->ours < 0 ? 0 : read(channel->ours, piece, sizeof piece);
  if (got < 0 && (errno == EAGAIN || errno == EINTR))
    return false;
  struct bytes bytes = {piece, got > 0 ? (size_t)got : 0};
  transcript_add(transcript, bytes);
  if (got <= 0 || !write_all(channel->stream, bytes))
    close_end(&channel->ours);
  return got > 0;
}

/* A process that the command left behind may still write, so `cat` stays to carry that. */
static void finish_channel(struct channel *channel, struct transcript *transcript,
                           const sigset_t *mask) {
  enum { MOST_PIECES = 256 }; /* more than a pipe or a terminal holds */
  for (int count = 0; count < MOST_PIECES && pass_piece(channel, transcript);)
    count++;
  pid_t carrier = 0;
  if (channel->ours >= 0 && fcntl(channel->ours, F_SETFL, 0) == 0) {
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    spawn(&carrier, (char *[]){"cat", NULL}, (int[]){channel->ours, channel->stream, nowhere},
          mask);
    close_end(&nowhere);
  }
  close_end(&channel->ours);
}

static bool asks_to_end(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT ||
         signal == SIGPIPE;
}

/* Returns whether one of them asked for the end. */
static bool pass_signals(int signals, pid_t child, const struct channel channels[STREAMS]) {
  bool was_asked = false;
  for (struct signalfd_siginfo info; read(signals, &info, sizeof info) == sizeof info;) {
    int signal = (int)info.ssi_signo;
    for (int i = 0; i < STREAMS && signal == SIGWINCH; i++)
      copy_window_size(&channels[i]);
    /* What the terminal sends has reached the command as well. */
    if (child && signal != SIGCHLD && signal != SIGPIPE && info.ssi_code != SI_KERNEL)
      kill(child, signal);
    was_asked |= asks_to_end(signal);
  }
  return was_asked;
}

static struct relay_result follow(pid_t child, int signals, struct channel channels[STREAMS],
                                  struct transcript *transcript) {
  enum { POLL_MILLISECONDS = 200 }; /* another thread of the host may take SIGCHLD */
  struct relay_result result = {0};
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    struct pollfd watched[] = {
        {channels[0].ours, POLLIN, 0}, {channels[1].ours, POLLIN, 0}, {signals, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), POLL_MILLISECONDS);
    for (int i = 0; i < STREAMS; i++)
      pass_piece(&channels[i], transcript);
    result.was_stopped |= pass_signals(signals, child, channels);
  }
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.status = result.signal ? BY_SIGNAL + result.signal : WEXITSTATUS(status);
  result.was_stopped |= asks_to_end(result.signal);
  return result;
}

struct relay_result relay_run(struct arena *arena, struct list arguments,
                              struct transcript *transcript) {
  static const int passed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                               SIGUSR2, SIGALRM, SIGPIPE, SIGCHLD, SIGWINCH};
  list_add(arena, &arguments, NULL);
  struct channel channels[STREAMS] = {{STDOUT_FILENO, -1, -1}, {STDERR_FILENO, -1, -1}};
  bool joined = are_streams_joined(); /* one channel then keeps the order of their lines */
  for (int i = 0; i < (joined ? 1 : STREAMS); i++)
    open_channel(&channels[i]);

  sigset_t watched, mask;
  struct sigaction on_child; /* a host that ignores SIGCHLD would get no status */
  sigemptyset(&watched);
  for (size_t i = 0; i < COUNT_OF(passed); i++)
    sigaddset(&watched, passed[i]);
  pthread_sigmask(SIG_BLOCK, &watched, &mask);
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
  int signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);

  pid_t child = 0;
  int error = spawn(&child, (char **)arguments.items,
                    (int[]){-1, channels[0].theirs, channels[joined ? 0 : 1].theirs}, &mask);
  for (int i = 0; i < STREAMS; i++)
    close_end(&channels[i].theirs);
  struct relay_result result = {error == ENOENT ? NOT_FOUND : NOT_RUNNABLE,
                                .problem = strerror(error)};
  if (!error)
    result = follow(child, signals, channels, transcript);
  for (int i = 0; i < STREAMS; i++)
    finish_channel(&channels[i], transcript, &mask);

  result.was_stopped |= pass_signals(signals, 0, channels);
  close_end(&signals);
  sigaction(SIGCHLD, &on_child, NULL);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  return result;
}

void relay_end_by(int signal) {
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* ours would replace the command's */
  sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
  (void)raise(signal);
}
