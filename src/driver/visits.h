/* Work on one GPU that uses another's memory. The memory's home has a queue for each visiting GPU,
   on a stream that only waits. The visit comes after all that has used the memory, and that queue
   then stands for the visit, so the home's later work and its freeing of the memory come after it.
 */
#ifndef CUDACOMPAT_VISITS_H
#define CUDACOMPAT_VISITS_H

#include "driver/queues.h"

/* As work_uses, for something of that home's. A failure spoils the work. */
void work_visits(struct work *work, struct context *home, uint64_t *users);

/* Whether the context's kernels can use the home's own memory. It turns on peer access. */
bool context_reaches(struct context *context, struct context *home);

/* For work_begin, work_end and queues_stop. */
bool visits_precede(const struct work *work);
bool visits_end(const struct work *work);
void visits_stop(struct context *home);

#endif
