/* Spectra of local tiles. */
#pragma once
#include "backends.h"

/* How many tiles the back end transforms at once. */
int fc_tiles_lanes(const fc_backend *backend);
