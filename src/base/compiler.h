/* What only some compilers can be told. */
#ifndef CUDACOMPAT_COMPILER_H
#define CUDACOMPAT_COMPILER_H

#if defined(_MSC_VER)
#define PRINTF_LIKE(text, first)
#define NEVER_NULL
#elif defined(__MINGW32__) && !defined(__clang__)
#define PRINTF_LIKE(text, first) __attribute__((format(gnu_printf, text, first)))
#define NEVER_NULL __attribute__((returns_nonnull))
#else
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define NEVER_NULL __attribute__((returns_nonnull))
#endif

/* For a function that is so hot that all it calls should be inlined; and for one that it
   seldom calls, which would crowd it. */
#if defined(_MSC_VER)
#define FLATTENED
#define SELDOM_CALLED
#else
#define FLATTENED __attribute__((flatten))
#define SELDOM_CALLED __attribute__((noinline))
#endif

#if defined(_WIN32)
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

#endif
