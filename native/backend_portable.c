#include "simd/portable.h"

#define BACKEND fc_backend_portable
#define BACKEND_NAME "portable"
#include "kernels.h"
