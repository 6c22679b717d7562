#pragma once
#include <cudacompat/stdint.h>

#define PRId8 "d"
#define PRIi8 "i"
#define PRIo8 "o"
#define PRIu8 "u"
#define PRIx8 "x"
#define PRIX8 "X"
#define PRId16 "d"
#define PRIi16 "i"
#define PRIo16 "o"
#define PRIu16 "u"
#define PRIx16 "x"
#define PRIX16 "X"
#define PRId32 "d"
#define PRIi32 "i"
#define PRIo32 "o"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRIX32 "X"
#define PRId64 CUDACOMPAT_FAST("ld", "lld")
#define PRIi64 CUDACOMPAT_FAST("li", "lli")
#define PRIo64 CUDACOMPAT_FAST("lo", "llo")
#define PRIu64 CUDACOMPAT_FAST("lu", "llu")
#define PRIx64 CUDACOMPAT_FAST("lx", "llx")
#define PRIX64 CUDACOMPAT_FAST("lX", "llX")
#define PRIdMAX CUDACOMPAT_FAST("ld", "lld")
#define PRIiMAX CUDACOMPAT_FAST("li", "lli")
#define PRIoMAX CUDACOMPAT_FAST("lo", "llo")
#define PRIuMAX CUDACOMPAT_FAST("lu", "llu")
#define PRIxMAX CUDACOMPAT_FAST("lx", "llx")
#define PRIXMAX CUDACOMPAT_FAST("lX", "llX")
#define PRIdPTR CUDACOMPAT_FAST("ld", "lld")
#define PRIiPTR CUDACOMPAT_FAST("li", "lli")
#define PRIoPTR CUDACOMPAT_FAST("lo", "llo")
#define PRIuPTR CUDACOMPAT_FAST("lu", "llu")
#define PRIxPTR CUDACOMPAT_FAST("lx", "llx")
#define PRIXPTR CUDACOMPAT_FAST("lX", "llX")
