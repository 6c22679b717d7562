/* C's headers do without this, as it makes each of math's functions ambiguous under `using namespace std`. */
#ifdef CUDACOMPAT_FROM_LIBCU
namespace std { using namespace ::cuda::std; }
#endif
