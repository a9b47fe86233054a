/* Every kernel, as one back end. Include a vector header and define BACKEND and BACKEND_NAME first. */
#include "dispatch.h"
#include "simd/log2.h"
#include "paper_kernel.h"
#include "tiles_kernel.h"

const fc_backend BACKEND = {.name = BACKEND_NAME, .paper = &paper_kernels, .tiles = &tiles_kernels};
