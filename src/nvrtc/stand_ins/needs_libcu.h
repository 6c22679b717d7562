#ifndef CUDACOMPAT_FROM_LIBCU
#error NVRTC takes <HEADER> from CUDA's libcu++ (CCCL), and the one that goes with it lacks that, or is not installed
#endif
