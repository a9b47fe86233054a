#ifdef __aarch64__
#include "simd/neon.h"

#define BACKEND fc_backend_neon
#define BACKEND_NAME "neon"
#include "kernels.h"
#endif
