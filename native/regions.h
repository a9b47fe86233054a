/* Window features of the busiest regions, from the tile measures.
 *
 * Each moving tile yields a set of cues per frame: how fast, how steady, whether it turns back, whether it
 * agrees with its neighbours. Every tile keeps two running means of its cues, which forget exponentially,
 * so the window is updated and never recomputed. A region is a neighbourhood of tiles at one level, and has
 * the same features at each level: one classifier serves people near and far. No feature changes when the
 * picture is mirrored. An fc_regions belongs to one thread and allocates nothing after fc_regions_new. */
#pragma once
#include <stdint.h>

#include "backends.h"

#define FC_MAX_REGIONS 12
#define FC_POOLED 42
/* FC_POOLED for each of: the core over the long window, the surroundings over the long window, the core
 * over the short window. Then the level, four numbers for the shape, and the unrest. */
#define FC_REGION_FEATURES 132

/* Where a region is. All but the level are fractions of the picture. */
enum { FC_LEVEL, FC_CENTRE_X, FC_CENTRE_Y, FC_LEFT, FC_TOP, FC_RIGHT, FC_BOTTOM, FC_PLACE };

typedef struct fc_regions fc_regions;

/* For an fc_tiles of the same size. NULL without memory. */
fc_regions *fc_regions_new(const fc_backend *backend, int width, int height);
void fc_regions_free(fc_regions *regions);
/* Back to a scene that has stood still. */
void fc_regions_reset(fc_regions *regions);

/* Takes the output of fc_tiles_measure, for frames `step_s` seconds apart. */
void fc_regions_push(fc_regions *regions, const float *measures, float step_s);

/* Fills up to FC_MAX_REGIONS rows of `features` and `places`, and returns how many. `allowed` holds one
 * byte per tile, 0 where no region may be centred; NULL allows all. */
int fc_regions_find(fc_regions *regions, const uint8_t *allowed, float *features, float *places);

/* Recent unsteady motion, from 0 to 1, for each tile of level 0. */
void fc_regions_heat(const fc_regions *regions, float *out);
