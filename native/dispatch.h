/* What a back end is: one table of functions for each family of kernels. */
#pragma once
#include "backends.h"

struct fc_backend {
    const char *name;
    const struct fc_paper_kernels *paper;
    const struct fc_regions_kernels *regions;
    const struct fc_steady_kernels *steady;
    const struct fc_tiles_kernels *tiles;
};

extern const fc_backend fc_backend_portable, fc_backend_neon, fc_backend_avx2;
