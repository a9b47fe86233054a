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

/* The cues of one tile in one frame. Each is stored multiplied by the first. cues_kernel.h defines them. */
enum {
    CUE_WEIGHT,
    CUE_RELATIVE_CHANGE,
    CUE_RATIO_LOW,
    CUE_RATIO_HIGH,
    CUE_ELLIPSE,
    CUE_EXPLAINED,
    CUE_STREAK,
    CUE_FOLLOWED,
    CUE_COHERENCE,
    CUE_PERSISTENCE,
    CUE_SHIFT,
    CUE_SHIFT_VERTICAL,
    CUE_DRIFT,
    CUE_DRIFT_VERTICAL,
    CUE_ACCELERATION,
    CUE_HEADING_KEPT,
    CUE_DRIFT_DISCORD,
    CUE_SHIFT_DISCORD,
    CUE_HABIT_KEPT,
    CUE_BURST,
    CUE_CROWDING,
    CUE_BODY_ACCELERATION,
    CUE_BODY_HEADING_KEPT,
    CUE_DIVERGENCE,
    CUE_CURL,
    CUE_SHIFT_AGREES,
    CUE_AWAY_NEAR,
    CUE_AWAY_FAR,
    CUE_AWAY_LEAST,
    CUE_NO_RETURN_NEAR,
    CUE_NO_RETURN_FAR,
    CUE_NOVELTY,
    CUE_UNREST,
    CUE_AXIS_COS,
    CUE_HEADING_Y,
    /* These change sign in a mirror, or only count as half of a vector. */
    CUE_HEADING_X,
    CUE_COURSE_X,
    CUE_COURSE_Y,
    CUE_AXIS_SIN,
    CUES = 40 /* whole vectors */
};

/* One neighbourhood gives the mean of each cue before CUE_HEADING_X, and then these. EACH is summed tile by
 * tile, and ALL as a whole. */
enum {
    FC_HEADING_EACH = CUE_HEADING_X,
    FC_HEADING_ALL,
    FC_COURSE_EACH,
    FC_COURSE_ALL,
    FC_AXIS_EACH,
    FC_AXIS_ALL,
    FC_DWELL,
    FC_POOLED
};

/* A region's features: three neighbourhoods, each over one window, and then its shape. */
enum {
    FC_CORE_LONG = 0,
    FC_SURROUNDINGS_LONG = FC_POOLED,
    FC_CORE_SHORT = 2 * FC_POOLED,
    FC_REGION_LEVEL = 3 * FC_POOLED,
    FC_SPREAD_X,
    FC_SPREAD_Y,
    FC_SLANT,
    FC_OFF_CENTRE,
    FC_UNREST,
    FC_REGION_FEATURES
};

/* Where a region is. All but the level are fractions of the picture. */
enum { FC_LEVEL, FC_CENTRE_X, FC_CENTRE_Y, FC_LEFT, FC_TOP, FC_RIGHT, FC_BOTTOM, FC_REGION_COLUMNS };

typedef struct fc_regions fc_regions;

/* For an fc_tiles of the same size. NULL without memory. */
fc_regions *fc_regions_new(const fc_backend *backend, int width, int height);
void fc_regions_free(fc_regions *regions);
/* Back to a scene that has stood still. */
void fc_regions_reset(fc_regions *regions);

/* Takes the output of fc_tiles_measure, for frames `step_s` seconds apart. */
void fc_regions_push(fc_regions *regions, const float *measures, float step_s);

/* Fills up to FC_MAX_REGIONS rows of `features` and `boxes`, and returns how many. `allowed` holds one
 * byte per tile, 0 where no region may be centred; NULL allows all. */
int fc_regions_find(fc_regions *regions, const uint8_t *allowed, float *features, float *boxes);

/* Recent unsteady motion, from 0 to 1, for each tile of level 0. */
void fc_regions_heat(const fc_regions *regions, float *out);
