/* What tiles.c shares with tiles_kernel.h. */
#pragma once
#include "tiles.h"

struct fc_tiles_kernels {
    int lanes;
};
