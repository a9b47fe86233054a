/* The spectral idea of Deniz et al. on local tiles, at three scales.
 *
 * Level 0 is the picture, and each further level halves it. A tile is 16x16 pixels of its level, and
 * tiles overlap by half. They are numbered level by level, then row by row. Only tiles whose centre has
 * changed are transformed. An fc_tiles belongs to one thread and allocates nothing after fc_tiles_new. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "backends.h"

#define FC_LEVELS 3
#define FC_TILE 16
#define FC_TILE_STEP 8
#define FC_HISTORY 12

/* What is measured in a moving tile. Distances are pixels of its level, per pair of frames. */
enum {
    FC_CHANGE,     /* RMS of the difference between the frames, in gray levels, less any change of gain */
    FC_TEXTURE,    /* RMS of the pictures themselves */
    FC_RATIO_LOW,  /* mean |log2| of the ratio of the two power spectra, at low frequencies */
    FC_RATIO_HIGH, /* the same at high frequencies */
    FC_ELLIPSE,    /* how much that log ratio depends on direction: blur's ellipse */
    FC_DRIFT_X,    /* the sub-pixel shift that best explains the difference */
    FC_DRIFT_Y,
    FC_EXPLAINED, /* the share of the difference that this shift explains */
    FC_FINENESS,  /* the difference's mean squared frequency, from 0 to 1 */
    FC_STREAK_X,  /* its orientation, as the cosine and sine of twice the angle, scaled by strength */
    FC_STREAK_Y,
    FC_FOLLOWED, /* 1 if the tile moved in the pair before too; otherwise the next four are 0 */
    FC_SHIFT_X,  /* how far the difference picture itself has moved, which ignores a still background */
    FC_SHIFT_Y,
    FC_COHERENCE,   /* the correlation at that shift: near 1 for steady motion, low under acceleration */
    FC_PERSISTENCE, /* the correlation without a shift: negative when the motion reverses */
    FC_AWAY_STEP,   /* mean absolute difference from the picture before */
    FC_AWAY_NEAR,   /* the same, from the picture 3 steps ago */
    FC_AWAY_FAR,    /* the same, from FC_HISTORY steps ago */
    FC_AWAY_LEAST,  /* the least over that span: low when the picture comes back, as under a waving arm */
    FC_MEASURES
};

typedef struct {
    float moving;   /* the share of textured tiles that changed: high when the camera moves */
    float changed;  /* the share of all tiles that changed */
    float energy;   /* the summed variance of the difference in moving tiles: near 0 for a repeated frame */
    float likeness; /* the correlation of the two pictures: low across a cut */
} fc_change;

typedef struct fc_tiles fc_tiles;

/* Sides are multiples of 16, from 64 to 1024. NULL otherwise, or without memory. */
fc_tiles *fc_tiles_new(const fc_backend *backend, int width, int height);
void fc_tiles_free(fc_tiles *tiles);
/* Forgets the pairs measured so far. */
void fc_tiles_reset(fc_tiles *tiles);

/* Copies a pair of pictures and finds the tiles that moved. Strides are in bytes. It may be called again
 * with another pair before fc_tiles_measure. One picture may be NULL, which stands for the `now` of
 * the last call and saves copying it again. */
fc_change fc_tiles_compare(fc_tiles *tiles, const uint8_t *before, ptrdiff_t before_stride,
                           const uint8_t *now, ptrdiff_t now_stride);

/* Fills out[tile][FC_MEASURES] for the pair compared last, with zeros for still tiles.
 * Returns how many tiles moved. */
int fc_tiles_measure(fc_tiles *tiles, float *out);
