/* The tile step, compiled once for each back end. */
#include "tiles_state.h"

static const struct fc_tiles_kernels tiles_kernels = {.lanes = LANES};
