/* Graphs by capture. One is played as a single line of steps, in the order of their capture. */
#include "driver.h"

#include <string.h>

enum { MOST_STEPS = 4096 };

CUresult graph_add(struct object *graph, struct object *stream, const struct work *work) {
  REQUIRE(!graph->is_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  forbid(graph->steps == MOST_STEPS || work->staged,
         "a graph is too long, or reads the host's pageable memory");
  ((struct work *)graph->data)[graph->steps++] = *work;
  if (stream->handle != graph->capture)
    stream->time = graph->time = graph->steps; /* the latest step on a stream that has joined in */
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  ENTER_CONTEXT();
  struct object *on = stream_named(context, stream);
  REQUIRE(on, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  REQUIRE(!context->capture && mode <= CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_ERROR_ILLEGAL_STATE);
  context->capture = object_new(context, GRAPH, MOST_STEPS * sizeof(struct work));
  context->capture->capture = on->handle;
  on->capture = context->capture->handle;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *handle) {
  ENTER_CONTEXT();
  struct object *graph = context->capture;
  REQUIRE(graph && graph->capture == stream_named(context, stream)->handle,
          CUDA_ERROR_ILLEGAL_STATE);
  context->capture = NULL;
  CUresult result = graph->time > graph->joined ? CUDA_ERROR_STREAM_CAPTURE_UNJOINED : CUDA_SUCCESS;
  result = graph->is_invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : result;
  *handle = result ? NULL : handle_of(graph);
  if (result)
    object_destroy(graph);
  return result;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph, unsigned long long flags) {
  ENTER_CONTEXT();
  NEEDS_DRIVER(11040);
  REQUIRE(!flags, CUDA_ERROR_INVALID_VALUE);
  const struct object *recorded = object_named(graph, GRAPH);
  struct object *executable = object_new(context, EXECUTABLE, recorded->size);
  executable->steps = recorded->steps;
  memcpy(executable->data, recorded->data, recorded->steps * sizeof(struct work));
  *handle = handle_of(executable);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream) {
  ENTER_CONTEXT();
  const struct object *executable = object_named(handle, EXECUTABLE);
  record("graph of %d steps\n", (int)executable->steps);
  for (uint64_t i = 0; i < executable->steps; i++) {
    struct work step = ((struct work *)executable->data)[i];
    CHECK(work_submit(context, stream, &step, NULL));
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  ENTER_CONTEXT();
  object_destroy(object_named(graph, GRAPH));
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  ENTER_CONTEXT();
  object_destroy(object_named(executable, EXECUTABLE));
  return CUDA_SUCCESS;
}
