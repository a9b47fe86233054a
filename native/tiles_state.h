/* What tiles.c shares with the kernels. */
#pragma once
#include "tiles.h"

/* The kept frequencies: half of the disc kx^2 + ky^2 <= 40. Finer ones hold mostly noise and the codec's
 * marks, and the other half mirrors this one. The low ones come first. */
#define TILE_REACH 6
#define TILE_RADIUS2 40
#define TILE_BINS 64
#define TILE_LOW_RADIUS2 10
#define TILE_LOW_BINS 18
#define TILE_MAX_SHIFT 5
#define TILE_NEAR_LAG 3

struct tile_level {
    int width, height, columns, rows;
    int first, first_block, origin; /* its first tile, block and pixel */
};

struct tile_bin {
    float x, y, xx, yy, xy;
    float cos2, sin2;  /* of twice its angle */
    int place, mirror; /* of (x, y) and (-x, -y) in a table [kx][ky] */
};

/* Over a tile's central 8x8 pixels. */
struct tile_sums {
    int32_t now, now_squares, change, change_squares;
};

struct fc_tiles {
    const struct fc_tiles_kernels *kernels;
    struct tile_level levels[FC_LEVELS];
    struct tile_bin bins[TILE_BINS];
    float window[FC_TILE][FC_TILE];
    int count;

    /* Level 0, with the coarser levels side by side below it, so that all share one stride. */
    uint8_t *before, *now, *pixels; /* the last owns both */
    int stride;

    /* One entry per tile. */
    int *offset;                   /* of its first pixel, in `before` and `now` */
    int *block;                    /* its top left block */
    struct tile_sums *sums;        /* and one spare, which a vector may run into */
    float *change, *texture;       /* variances over its central 8x8 pixels */
    uint8_t *followed;             /* whether `trace` belongs to the pair measured last */
    float (*trace)[2 * TILE_BINS]; /* the whitened spectrum of its last difference */

    int *moving, moving_count;
    int *spare; /* for sorting `moving`, which owns it */

    /* A block is 8x8 pixels: a quarter of each of the four tiles that overlap there. */
    int blocks;
    uint8_t (*history)[64]; /* a ring of the last FC_HISTORY `now` pictures, block by block */
    int remembered, newest;
    uint16_t (*distances)[16]; /* a block's summed distance from `before`, then from each lag looked at */
    uint8_t *listed;           /* whether it is in `wanted` */
    struct tile_block {
        int index, offset;
    } *wanted; /* the blocks of moving tiles, and one spare */
};

struct fc_tiles_kernels {
    /* Copies a picture into `before` or `now`, and builds its coarser levels. */
    void (*take)(const fc_tiles *tiles, const uint8_t *picture, ptrdiff_t stride, uint8_t *levels);
    /* Fills `change` and `texture`, and returns the pictures' likeness. */
    float (*survey)(fc_tiles *tiles);
    /* Measures the tiles listed in `moving`, and replaces their `trace`. */
    void (*measure)(fc_tiles *tiles, float *out);
    /* Compares those tiles with `history`, and adds `now` to it. */
    void (*look_back)(fc_tiles *tiles, float *out);
};
