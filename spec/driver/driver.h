/* The test driver: a libcuda.so.1 or nvcuda.dll that plays GPUs and runs no kernel. These variables
   direct it:

   TEST_DRIVER_GPUS    name:capability:MiB;...       the machine's GPUs; none by default
   TEST_DRIVER_CUDA    12040                         its CUDA ceiling
   TEST_DRIVER_FAULT   function=CODE|slow|hang|crash[@N]  what a function, or "*", does [on call N]
   TEST_DRIVER_LOG     a file                        gets each call, and at exit what is still live
   TEST_DRIVER_OUTPUT  a file                        stands for what a kernel writes to argument 1

   Work runs only when something waits for it, so what was not put in order shows. A kernel with
   "faulty" in its name ends with an illegal address, and one with "grid_sync" traps unless its
   launch is cooperative. One with "follows" sets a byte to 1 where the first pointer in its first
   buffer leads. A GPU with "closed" in its name has the compute mode Prohibited. GPUs of one name
   are peers. What
   NVIDIA's documentation leaves undefined, such as a dead handle, aborts. */
#ifndef TEST_DRIVER_H
#define TEST_DRIVER_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

/* A cluster's blocks all run within one group of multiprocessors. */
enum { MAX_GPUS = 16, MULTIPROCESSORS = 80, CLUSTER_GROUP = 10, MOST_USED = 12 };

struct gpu {
  char name[64];
  int major, minor;
  size_t memory;
  bool prohibited;
  int slot; /* its place in the machine, whatever CUDA_VISIBLE_DEVICES says */
};

/* NULL if no visible GPU has that number. */
const struct gpu *gpu_numbered(CUdevice device);
int driver_version(void);
int most_shared_memory(const struct gpu *gpu);

/* What each system does in its own way. Pages that are never touched cost nothing, so a buffer may
   be larger than the host's memory. */
void *map_pages(size_t size);
void unmap_pages(void *pages, size_t size);
void after_fork(void (*in_child)(void));

bool is_recording(void);
void record(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Records the call, applies its fault, and checks that the driver was started in this process. */
CUresult enter(const char *function, bool needs_init);
bool fault_was_injected(void);

struct CUctx_st {
  int retained;
  size_t allocated;
  bool reaches[MAX_GPUS], pool_admits[MAX_GPUS]; /* peer access, by the other GPU's number */
  uint64_t launched, last_default; /* a count, and the number of the default stream's latest work */
  struct object *capture;          /* the graph */
};

/* A kernel's failure is the whole process's. */
extern CUresult sticky_error;

enum kind { MEMORY, MODULE, FUNCTION, STREAM, EVENT, GRAPH, EXECUTABLE };
enum origin { ON_DEVICE, IN_POOL, PINNED, MANAGED };

/* Its handle is a number that is never used again, so that a dead one is known. */
struct object {
  struct object *next, *parent;
  enum kind kind;
  uintptr_t handle;
  CUcontext context;
  char *data; /* mapped, and unmapped with the object */
  size_t size;
  enum origin origin;
  bool is_awaited;    /* memory whose allocation has not run yet */
  unsigned flags;     /* of a stream or an event */
  uint64_t last_work; /* of a stream, or at an event; in a capture, how many steps the graph had */
  uint64_t time;      /* of an event: 1 more than the launches before it */
  uintptr_t capture;  /* the graph that a stream or an event is part of; or a graph's own stream */
  uint64_t steps, joined; /* of a graph, and how many of them its stream has waited for */
  bool is_invalidated;    /* of a graph */
};

/* One step on a stream. */
struct work {
  enum { MARK, COPY, FILL, KERNEL, ALLOCATE, FREE } kind;
  unsigned value;
  char *to, *staged;
  const char *from;
  size_t size, width;
  uintptr_t used[MOST_USED]; /* handles, which must be alive when it runs */
  size_t used_count;
  uint64_t after[3]; /* the numbers of earlier work */
  CUcontext context;
  CUresult outcome;
  bool follows_pointer, is_default, is_blocking, is_done, is_needed;
};

void work_uses(struct work *work, const struct object *object);
/* `number` may be NULL. */
CUresult work_submit(CUcontext context, CUstream stream, struct work *work, uint64_t *number);
/* Runs that work, and what it comes after. */
CUresult work_finish(uint64_t number);
CUresult work_finish_all(CUcontext context);
bool work_is_done(uint64_t number);
/* Submits it to the default stream, and waits for it. */
CUresult work_run(CUcontext context, struct work *work);
/* NULL for the default stream. */
struct object *stream_named(CUcontext context, CUstream stream);
/* Spoils any capture, and then returns the error. */
CUresult outside_capture(CUcontext context, CUresult error);
CUresult graph_add(struct object *graph, struct object *stream, const struct work *work);
/* Whether a kernel of that context may touch the memory. */
bool is_in_reach(CUcontext context, const struct object *memory);
void play_output(const struct work *work);

CUcontext context_of(CUdevice device);
CUdevice device_of(CUcontext context);
/* Takes the driver's lock, which the end of the calling function gives back. */
#define LOCK() __attribute__((cleanup(unlock), unused)) int locked_ = lock()
int lock(void);
void unlock(const int *locked);
CUresult current_context(CUcontext *context);
_Noreturn void misused(const char *what);
#define forbid(condition, what) ((condition) ? misused(what) : (void)0)

struct object *object_new(CUcontext context, enum kind kind, size_t size);
struct object *object_named(const void *handle, enum kind kind);
/* NULL if it is dead. */
struct object *object_alive(uintptr_t handle);
/* The allocation that holds all of a range, or NULL. */
struct object *object_holding(CUdeviceptr address, size_t size);
/* A function that was handed out before, or NULL. Its data starts with its name. */
struct object *object_child(const struct object *module, const char *name);
void object_destroy(struct object *object);
void *handle_of(const struct object *object);
int objects_in(CUcontext context);

#define CHECK(call)                                                                                \
  do {                                                                                             \
    CUresult result_ = (call);                                                                     \
    if (result_ != CUDA_SUCCESS)                                                                   \
      return result_;                                                                              \
  } while (0)
#define REQUIRE(condition, error) CHECK((condition) ? CUDA_SUCCESS : (error))
#define ENTER() CHECK(enter(__func__, true))
#define ENTER_CONTEXT()                                                                            \
  ENTER();                                                                                         \
  LOCK();                                                                                          \
  CUcontext context = NULL;                                                                        \
  CHECK(current_context(&context))

#define NEEDS_DRIVER(version)                                                                      \
  REQUIRE(driver_version() >= (version), CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER)

#endif
