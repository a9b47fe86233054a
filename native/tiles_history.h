/* How far each moving tile is from earlier pictures. A block is compared once for all the tiles that share
 * it, and fills one cache line of the history. */
#pragma once
#include "tiles_state.h"

#define TILE_LAGS (FC_HISTORY - TILE_NEAR_LAG + 1)
_Static_assert(TILE_LAGS < 16, "a block's distances hold every lag and the step");

INLINE void tiles_copy_block(uint8_t block[restrict 64], const uint8_t *restrict corner, ptrdiff_t stride) {
    UNROLLED for (int y = 0; y < 8; y++) memcpy(block + 8 * y, corner + y * stride, 8);
}

STAGE void tiles_remember(fc_tiles *t, const uint8_t *picture) {
    t->newest = (t->newest + 1) % FC_HISTORY;
    t->remembered += t->remembered < FC_HISTORY;
    uint8_t (*block)[64] = t->history + t->newest * t->blocks;
    const ptrdiff_t stride = t->stride;
    for (int l = 0; l < FC_LEVELS; l++) {
        const struct tile_level level = t->levels[l];
        for (int y = 0; y <= level.rows; y++)
            for (int x = 0; x <= level.columns; x++)
                tiles_copy_block(*block++, picture + level.origin + 8 * (y * stride + x), stride);
    }
}

/* `lags` holds the first block of each earlier picture. */
STAGE void tiles_compare_block(fc_tiles *t, int block, ptrdiff_t offset, const int lags[restrict TILE_LAGS]) {
    uint16_t *distances = t->distances[block];
    const uint8_t (*history)[64] = t->history + block;
    const vblock now = vb_load(t->now + offset, t->stride);
    distances[0] = vb_distance(now, vb_load(t->before + offset, t->stride));
    UNROLLED for (int i = 0; i < TILE_LAGS; i++) distances[1 + i] = vb_distance(now, vb_load_packed(history[lags[i]]));
    t->compared[block] = 1;
}

STAGE void tiles_look_back(fc_tiles *t, float *out) {
    /* Before the first picture, the scene counts as having stood still. */
    if (!t->remembered) tiles_remember(t, t->before);
    int lags[TILE_LAGS];
    for (int i = 0; i < TILE_LAGS; i++) {
        const int lag = TILE_NEAR_LAG + i < t->remembered ? TILE_NEAR_LAG + i : t->remembered;
        lags[i] = (t->newest + FC_HISTORY + 1 - lag) % FC_HISTORY * t->blocks;
    }
    memset(t->compared, 0, t->blocks);
    for (int i = 0, l = 0; i < t->moving_count; i++) {
        const int tile = t->moving[i];
        while (l + 1 < FC_LEVELS && tile >= t->levels[l + 1].first) l++;
        int blocks[4];
        UNROLLED for (int k = 0; k < 4; k++) {
            blocks[k] = t->block[tile] + k / 2 * (t->levels[l].columns + 1) + k % 2;
            if (!t->compared[blocks[k]])
                tiles_compare_block(t, blocks[k], t->offset[tile] + 8 * (k / 2 * t->stride + k % 2), lags);
        }
        uint16_t sums[16], least = UINT16_MAX;
        for (int n = 0; n < 16; n++)
            sums[n] = (uint16_t)(t->distances[blocks[0]][n] + t->distances[blocks[1]][n] +
                                 t->distances[blocks[2]][n] + t->distances[blocks[3]][n]);
        for (int n = 1; n <= TILE_LAGS; n++) least = sums[n] < least ? sums[n] : least;
        const float share = 1.0f / (FC_TILE * FC_TILE);
        float *row = out + tile * FC_MEASURES;
        row[FC_AWAY_STEP] = sums[0] * share, row[FC_AWAY_NEAR] = sums[1] * share;
        row[FC_AWAY_FAR] = sums[TILE_LAGS] * share, row[FC_AWAY_LEAST] = least * share;
    }
    tiles_remember(t, t->now);
}
