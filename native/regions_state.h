/* What regions.c shares with the kernels. */
#pragma once
#include "regions.h"
#include "tiles.h"

enum { WINDOW_LONG, WINDOW_SHORT, WINDOWS };

/* Each tile has a cell, and a plane holds one number for each cell. Empty cells surround every level, so a
 * vector of cells finds its neighbours without asking where the picture ends. */
struct region_level {
    int columns, rows;
    int first, end, pitch; /* cells; the first two are multiples of 8 */
};

/* Planes of one frame, 0 in a still tile. Speeds are pixels per tenth of a second. */
enum {
    MOTION_WEIGHT,
    MOTION_CHANGE,
    MOTION_DRIFT_X,
    MOTION_DRIFT_Y,
    MOTION_SHIFT_X,
    MOTION_SHIFT_Y,
    MOTION_DRIFT_SPEED,
    MOTION_SHIFT_SPEED,
    MOTION_PLANES
};

struct fc_regions {
    const struct fc_regions_kernels *kernels;
    int width, height, cells;
    struct region_level levels[FC_LEVELS];
    int *tile_at; /* -1 in an empty cell */

    /* A still tile's means are not touched: its true means are these times its `fade`. */
    float (*means)[WINDOWS][CUES];

    float *planes;       /* owns all of the following */
    float *now, *before; /* MOTION_PLANES each */
    float *fade[WINDOWS];
    float *weight, *unrest;   /* true long means, of the two cues that are read in every cell */
    float *habit_x, *habit_y; /* the heading over the last half second */
    float *smooth;            /* scratch for fc_regions_find */
};

#define REGION_PLANES (2 * MOTION_PLANES + WINDOWS + 5)

struct fc_regions_kernels {
    void (*push)(fc_regions *regions, const float *measures, float step_s);
    int (*find)(fc_regions *regions, const uint8_t *allowed, float *features, float *boxes);
};
