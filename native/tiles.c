#include "dispatch.h"
#include "tiles_state.h"

int fc_tiles_lanes(const fc_backend *backend) { return backend->tiles->lanes; }
