/* In the place of libcu++'s own, whose macros for long have the type long long under NVRTC. */
#pragma once
#include <cudacompat/forget/limit_macros.h>
#include <HEADER>
#include <cudacompat/forget/limit_macros.h>
#include <cudacompat/limits.h>
