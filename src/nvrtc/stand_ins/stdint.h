#pragma once
#include <cudacompat/integer_types.h>

#include <cudacompat/forget/integer_macros.h>

#include <cudacompat/integer_macros.h>

namespace std {
using ::int8_t; using ::int16_t; using ::int32_t; using ::uint8_t; using ::uint16_t; using ::uint32_t;
using ::int_least8_t; using ::int_least16_t; using ::int_least32_t;
using ::uint_least8_t; using ::uint_least16_t; using ::uint_least32_t;
using ::int_fast8_t; using ::uint_fast8_t;
CUDACOMPAT_USING_WIDE_INTEGERS
}
