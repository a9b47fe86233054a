/* Takes the camera's own movement out of a pair of frames.
 *
 * Lucas-Kanade follows a grid of patches from coarse to fine, a consensus of them gives one shift, turn and
 * zoom, and the earlier frame is redrawn with it. An fc_steady belongs to one thread, remembers nothing
 * between calls and allocates nothing after fc_steady_new. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "backends.h"

typedef struct fc_steady fc_steady;

/* For the sizes that fc_tiles_new accepts. NULL without memory. */
fc_steady *fc_steady_new(const fc_backend *backend, int width, int height);
void fc_steady_free(fc_steady *steady);

/* Fills `out`, whose rows are packed, with `before` as the camera would have seen it from where it is `now`.
 * The strip that `before` never saw is taken from `now`, so it shows no change.
 * Returns false, leaving `out` alone, if no one movement fits. */
bool fc_steady_align(fc_steady *steady, const uint8_t *before, ptrdiff_t before_stride, const uint8_t *now,
                     ptrdiff_t now_stride, uint8_t *out);
