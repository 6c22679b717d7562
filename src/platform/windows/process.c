#include "platform/process.h"

#include "native.h"
#include "platform/library.h"

#include <fcntl.h>
#include <io.h>
#include <stdlib.h>
#include <wchar.h>

enum { OUTPUT_LIMIT = 1 << 20, POLL_MILLISECONDS = 5 };

double process_clock(void) {
  LARGE_INTEGER now, frequency;
  QueryPerformanceCounter(&now);
  QueryPerformanceFrequency(&frequency);
  return (double)now.QuadPart / (double)frequency.QuadPart;
}

static void free_variables(void *variables) {
  FreeEnvironmentStringsW(variables);
}

static wchar_t *environment_for(struct arena *arena, struct process_request request) {
  struct guard *guard = arena_guard(arena, free_variables);
  const wchar_t *all = guard->resource = GetEnvironmentStringsW(), *entry = all;
  wchar_t unwanted[MAX_PATH] = {0};
  const char *name = request.workshop ? "TMP" : request.without;
  MultiByteToWideChar(CP_ACP, 0, text_format(arena, "%s=", name), -1, unwanted, MAX_PATH - 1);
  while (*entry)
    entry += wcslen(entry) + 1;
  wchar_t *kept = arena_alloc(arena, (size_t)(entry - all + 2 + LONGEST_PATH) * sizeof *kept);
  wchar_t *end = kept;
  for (entry = all; *entry; entry += wcslen(entry) + 1)
    if (_wcsnicmp(entry, unwanted, wcslen(unwanted)) != 0)
      end = wmemcpy(end, entry, wcslen(entry)) + wcslen(entry) + 1;
  if (request.workshop)
    MultiByteToWideChar(CP_ACP, 0, text_format(arena, "TMP=%s", request.workshop), -1, end,
                        LONGEST_PATH);
  return kept;
}

static HANDLE guarded(struct guard *guard, HANDLE handle) {
  return guard->resource = handle == INVALID_HANDLE_VALUE ? NULL : handle;
}

/* The child lives in a job, so that it ends with its own children, and when we do. */
static HANDLE start(struct arena *arena, struct process_request request, HANDLE *input) {
  enum { JOB, NOWHERE, READING, WRITING, PROCESS, HANDLES };
  struct guard *guards[HANDLES];
  for (size_t i = 0; i < HANDLES; i++)
    guards[i] = arena_guard(arena, close_handle);
  char *line = command_line(arena, request.arguments);
  wchar_t *variables = request.without || request.workshop ? environment_for(arena, request) : NULL;

  SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  HANDLE job = guarded(guards[JOB], CreateJobObjectA(NULL, NULL));
  SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
  STARTUPINFOA streams = {.cb = sizeof streams, .dwFlags = STARTF_USESTDHANDLES};
  streams.hStdInput = streams.hStdError =
      guarded(guards[NOWHERE], CreateFileA("NUL", GENERIC_READ | GENERIC_WRITE, SHARE_ALL,
                                           &inherited, OPEN_EXISTING, 0, NULL));
  if (!CreatePipe(input, &streams.hStdOutput, &inherited, OUTPUT_LIMIT))
    return NULL;
  SetHandleInformation(guarded(guards[READING], *input), HANDLE_FLAG_INHERIT, 0);
  guarded(guards[WRITING], streams.hStdOutput);
  if (request.workshop)
    streams.hStdError = streams.hStdOutput;

  PROCESS_INFORMATION child;
  DWORD flags = CREATE_SUSPENDED | CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT;
  if (!CreateProcessA(request.arguments.items[0], line, NULL, NULL, TRUE, flags, variables, NULL,
                      &streams, &child))
    return NULL;
  guard_release(guards[WRITING]);
  AssignProcessToJobObject(job, child.hProcess);
  ResumeThread(child.hThread);
  CloseHandle(child.hThread);
  return guarded(guards[PROCESS], child.hProcess);
}

static void read_available(HANDLE input, struct process_result *result) {
  DWORD waiting = 0, got = 0;
  while (result->size < OUTPUT_LIMIT && PeekNamedPipe(input, NULL, 0, NULL, &waiting, NULL) &&
         waiting &&
         ReadFile(input, result->output + result->size, (DWORD)(OUTPUT_LIMIT - result->size), &got,
                  NULL))
    result->size += got;
}

struct process_result process_run(struct arena *arena, struct process_request request) {
  const DWORD first_exception = 0x80000000;
  struct process_result result = {.output = arena_alloc(arena, OUTPUT_LIMIT + 1)};
  HANDLE input = NULL, child = start(arena, request, &input);
  if (!child)
    return (struct process_result){PROCESS_NOT_STARTED, text_copy(arena, last_error()),
                                   result.output, 0, 0};
  bool ended = false;
  for (double deadline = process_clock() + request.seconds; !ended && process_clock() < deadline;) {
    ended = WaitForSingleObject(child, POLL_MILLISECONDS) == WAIT_OBJECT_0;
    read_available(input, &result);
  }
  DWORD status = 0;
  if (!ended) {
    TerminateProcess(child, 1);
    result.end = PROCESS_TIMED_OUT;
  } else if (GetExitCodeProcess(child, &status) && status >= first_exception) {
    result.end = PROCESS_KILLED;
    result.reason = text_format(arena, "exception 0x%08lX", status);
  }
  result.status = (int)status;
  return result;
}

static HANDLE stream_of(int descriptor) {
  return GetStdHandle(descriptor == 1   ? STD_OUTPUT_HANDLE
                      : descriptor == 2 ? STD_ERROR_HANDLE
                                        : STD_INPUT_HANDLE);
}

/* Windows cannot copy a process, so no answer comes. */
bool process_fork(struct arena *arena, double seconds, int *channel, const char **answer) {
  (void)arena, (void)seconds;
  *channel = -1;
  *answer = NULL;
  return false;
}

void process_answer(int channel, const char *answer) {
  (void)channel, (void)answer;
}

bool process_has_terminal(int descriptor) {
  DWORD mode = 0;
  return GetConsoleMode(stream_of(descriptor), &mode) && mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING;
}

unsigned process_generation(void) {
  return 0;
}

static LONG WINAPI end_quietly(EXCEPTION_POINTERS *exception) {
  TerminateProcess(GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
  return EXCEPTION_EXECUTE_HANDLER;
}

FILE *process_claim_output(void) {
  SetUnhandledExceptionFilter(end_quietly); /* a crash here is an answer, and needs no dialog */
  int output = _dup(1);
  (void)_dup2(2, 1);
  (void)_setmode(output, _O_BINARY);
  return _fdopen(output, "wb");
}

static UINT console_code_page;

static void restore_console(void) {
  (void)fflush(NULL);
  SetConsoleOutputCP(console_code_page);
}

/* The streams carry cubins and UTF-16 too, so no line end is translated. */
void process_start_command(void) {
  for (int descriptor = 0; descriptor <= 2; descriptor++) {
    DWORD mode = 0;
    (void)_setmode(descriptor, _O_BINARY);
    if (descriptor && GetConsoleMode(stream_of(descriptor), &mode))
      SetConsoleMode(stream_of(descriptor), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  console_code_page = GetConsoleOutputCP();
  if (console_code_page && SetConsoleOutputCP(GetACP()))
    (void)atexit(restore_console);
}

const char *process_own_program(struct arena *arena) {
  return text_copy(arena, library_own_path());
}
