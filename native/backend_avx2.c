/* Only this file may use AVX2, so that the library still loads on a processor without it. */
#ifdef __x86_64__
#pragma GCC target("avx2,fma")
#include "simd/avx2.h"

#define BACKEND fc_backend_avx2
#define BACKEND_NAME "avx2"
#include "kernels.h"
#endif
