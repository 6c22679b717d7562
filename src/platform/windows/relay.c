#include "platform/relay.h"

#include "native.h"

enum { STREAMS = 2, PIECE = 1 << 16, POLL_MILLISECONDS = 5, NOT_RUNNABLE = 126, NOT_FOUND = 127 };

static volatile LONG was_interrupted;

/* The console tells the command too, which decides whether it ends. */
static BOOL WINAPI note_interruption(DWORD event) {
  (void)event;
  InterlockedExchange(&was_interrupted, 1);
  return TRUE;
}

/* Returns whether there was a piece. If nobody reads ours any more, the command learns of it. */
static bool pass_piece(struct guard *reading, HANDLE stream, struct transcript *transcript) {
  char piece[PIECE];
  DWORD size = 0;
  if (!reading->resource || !PeekNamedPipe(reading->resource, NULL, 0, NULL, &size, NULL) ||
      !size || !ReadFile(reading->resource, piece, sizeof piece, &size, NULL))
    return false;
  transcript_add(transcript, (struct bytes){piece, size});
  if (!WriteFile(stream, piece, size, &size, NULL))
    guard_release(reading);
  return true;
}

struct relay_result relay_run(struct arena *arena, struct list arguments,
                              struct transcript *transcript) {
  char *line = command_line(arena, arguments);
  HANDLE streams[STREAMS] = {GetStdHandle(STD_OUTPUT_HANDLE), GetStdHandle(STD_ERROR_HANDLE)};
  struct guard *reading[STREAMS], *writing[STREAMS];
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  for (int i = 0; i < STREAMS; i++) {
    reading[i] = arena_guard(arena, close_handle);
    writing[i] = arena_guard(arena, close_handle);
    if (!CreatePipe(&reading[i]->resource, &writing[i]->resource, &inherited, PIECE))
      return (struct relay_result){NOT_RUNNABLE, .problem = last_error()};
    SetHandleInformation(reading[i]->resource, HANDLE_FLAG_INHERIT, 0);
  }
  STARTUPINFOA start = {.cb = sizeof start,
                        .dwFlags = STARTF_USESTDHANDLES,
                        .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                        .hStdOutput = writing[0]->resource,
                        .hStdError = writing[1]->resource};
  PROCESS_INFORMATION child;
  if (!CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) {
    int status = GetLastError() == ERROR_FILE_NOT_FOUND ? NOT_FOUND : NOT_RUNNABLE;
    return (struct relay_result){status, .problem = last_error()};
  }
  was_interrupted = 0;
  SetConsoleCtrlHandler(note_interruption, TRUE);
  for (bool has_ended = false, is_busy = true; !has_ended || is_busy;) {
    has_ended =
        WaitForSingleObject(child.hProcess, is_busy ? 0 : POLL_MILLISECONDS) != WAIT_TIMEOUT;
    is_busy = false;
    for (int i = 0; i < STREAMS; i++)
      is_busy |= pass_piece(reading[i], streams[i], transcript);
  }
  SetConsoleCtrlHandler(note_interruption, FALSE);
  DWORD status = 1;
  GetExitCodeProcess(child.hProcess, &status);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return (struct relay_result){(int)status, .was_stopped = was_interrupted != 0};
}

void relay_end_by(int signal) {
  (void)signal; /* no signal ends a command here */
}
