/* libcu++'s offsetof is no constant expression. */
#undef offsetof
#define offsetof(type, field) ((size_t)__INTADDR__(&((type *)0)->field))
#ifndef NULL
#define NULL 0
#endif

namespace std {
using ::size_t; using ::ptrdiff_t;
}
