/* Only this file may use AVX2, so that the library still loads on a processor without it. */
#ifdef __x86_64__
#include <immintrin.h>

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

#include "simd/avx2.h"

#define BACKEND fc_backend_avx2
#define BACKEND_NAME "avx2"
#include "kernels.h"

#ifdef __clang__
#pragma clang attribute pop
#endif
#endif
