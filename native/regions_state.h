/* What cues.c and regions.c share. */
#pragma once
#include <math.h>

#include "regions.h"
#include "tiles.h"

/* The cues of one tile in one frame. Each is stored multiplied by the first. cues.c defines them. */
enum {
    CUE_WEIGHT, CUE_RELATIVE_CHANGE, CUE_RATIO_LOW, CUE_RATIO_HIGH, CUE_ELLIPSE, CUE_EXPLAINED, CUE_STREAK,
    CUE_FOLLOWED, CUE_COHERENCE, CUE_PERSISTENCE, CUE_SHIFT, CUE_SHIFT_VERTICAL, CUE_DRIFT, CUE_DRIFT_VERTICAL,
    CUE_ACCELERATION, CUE_HEADING_KEPT, CUE_DRIFT_DISCORD, CUE_SHIFT_DISCORD, CUE_HABIT_KEPT, CUE_BURST,
    CUE_CROWDING, CUE_BODY_ACCELERATION, CUE_BODY_HEADING_KEPT, CUE_DIVERGENCE, CUE_CURL, CUE_SHIFT_AGREES,
    CUE_AWAY_NEAR, CUE_AWAY_FAR, CUE_AWAY_LEAST, CUE_NO_RETURN_NEAR, CUE_NO_RETURN_FAR, CUE_NOVELTY,
    CUE_UNREST, CUE_AXIS_COS, CUE_HEADING_Y,
    /* These change sign in a mirror, or only count as half of a vector. */
    CUE_HEADING_X, CUE_COURSE_X, CUE_COURSE_Y, CUE_AXIS_SIN,
    CUES = 40 /* whole vectors */
};
enum { WINDOW_LONG, WINDOW_SHORT, WINDOWS };

typedef struct { float x, y; } vec2;

struct tile_motion {
    float weight, change; /* 0 in a still tile */
    vec2 drift, shift;    /* pixels per tenth of a second */
    vec2 habit;           /* the heading over the last half second */
};

struct region_level { int columns, rows, first; };

struct fc_regions {
    int width, height, count;
    struct region_level levels[FC_LEVELS];
    struct tile_motion *now, *before;
    float (*means)[WINDOWS][CUES];
    float *unrest; /* scratch for fc_regions_find */
};

static inline float length(vec2 a) { return sqrtf(a.x * a.x + a.y * a.y); }

static inline int inside(const struct region_level *level, int x, int y) {
    return x >= 0 && y >= 0 && x < level->columns && y < level->rows;
}
