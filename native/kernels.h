/* Every kernel, as one back end. Include a vector header and define BACKEND and BACKEND_NAME first. */
#include <stdlib.h>
#include <string.h>

/* A stage stays a function of its own, so that profiles and scripts/bench/neon_cycles.py can name it. */
#define STAGE static __attribute__((noinline))
/* For loops over registers. */
#define UNROLLED _Pragma("GCC unroll 32")

#include "dispatch.h"
#include "simd/chains.h"
#include "paper_kernel.h"
#include "regions_kernel.h"
#include "steady_kernel.h"
#include "tiles_kernel.h"

const fc_backend BACKEND = {
    .name = BACKEND_NAME,
    .paper = &paper_kernels,
    .regions = &regions_kernels,
    .steady = &steady_kernels,
    .tiles = &tiles_kernels,
};
