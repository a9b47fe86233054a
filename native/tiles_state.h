/* What tiles.c shares with tiles_kernel.h. */
#pragma once
#include "tiles.h"

/* The kept frequencies: half of the disc kx^2 + ky^2 <= 40. Finer ones hold mostly noise and the codec's
 * marks, and the other half mirrors this one. */
#define TILE_REACH 6
#define TILE_RADIUS2 40
#define TILE_BINS 64
#define TILE_LOW_RADIUS2 10
#define TILE_MAX_SHIFT 5

struct tile_level {
    int width, height, columns, rows, first;
    uint8_t *before, *now;
};

struct fc_tiles {
    const struct fc_tiles_kernels *kernels;
    struct tile_level levels[FC_LEVELS];
    int count;
    float hann[FC_TILE];
    struct { int x, y; } bins[TILE_BINS];

    /* One entry per tile. */
    int *offset;               /* of its first pixel, in `before` and `now` */
    int *stride;
    float *change, *texture;   /* variances over its central 8x8 pixels */
    uint8_t *followed;         /* whether `trace` belongs to the pair measured last */
    float (*trace)[2 * TILE_BINS]; /* the whitened spectrum of its last difference: re, then im */

    int *moving, moving_count;
    uint8_t *before, *now;     /* all levels of each picture */
    size_t pixels;             /* in all levels of one picture */
    uint8_t *history;          /* a ring of the last FC_HISTORY `now` pictures */
    int remembered, newest;
};

struct fc_tiles_kernels {
    /* Builds the coarser levels, and fills `change` and `texture`. */
    void (*survey)(fc_tiles *tiles);
    /* Measures the tiles listed in `moving`, and replaces their `trace`. */
    void (*measure)(fc_tiles *tiles, float *out);
};
