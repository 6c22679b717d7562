/* In the place of a header that declares a uint64_t of its own under NVRTC alone. */
#pragma once
#include <cudacompat/stdint.h>
#ifndef __NV_TARGET_H
#define __NV_TARGET_H /* NVRTC has built in what the header needs of <nv/target> */
#define CUDACOMPAT_HIDES_TARGET
#endif
#undef __CUDACC_RTC__
#include <./HEADER>
#define __CUDACC_RTC__ 1
#ifdef CUDACOMPAT_HIDES_TARGET
#undef CUDACOMPAT_HIDES_TARGET
#undef __NV_TARGET_H
#endif
