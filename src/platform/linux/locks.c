#include "platform/locks.h"

#include <pthread.h>

static pthread_mutex_t locks[] = {[LOCK_DRIVER] = PTHREAD_MUTEX_INITIALIZER,
                                  [LOCK_BUILTINS] = PTHREAD_MUTEX_INITIALIZER,
                                  [LOCK_CACHE] = PTHREAD_MUTEX_INITIALIZER,
                                  [LOCK_OLD_NVRTC] = PTHREAD_MUTEX_INITIALIZER};

void lock_take(enum lock lock) {
  pthread_mutex_lock(&locks[lock]);
}

void lock_release(enum lock lock) {
  pthread_mutex_unlock(&locks[lock]);
}

static pthread_rwlock_t captures = PTHREAD_RWLOCK_INITIALIZER;

void captures_lock(bool to_change) {
  (to_change ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&captures);
}

void captures_unlock(bool to_change) {
  (void)to_change;
  pthread_rwlock_unlock(&captures);
}
