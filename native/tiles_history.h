/* How far each moving tile is from earlier pictures. A block is compared once for all the tiles that share
 * it, and fills one cache line of the history. */
#pragma once
#include "tiles_state.h"

#define TILE_FETCH_AHEAD 4 /* blocks: the history is larger than the caches */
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

/* Quarter k of a tile, in reading order. */
INLINE int tiles_quarter(const fc_tiles *t, int tile, int k) {
    int level = 0;
    for (int l = 1; l < FC_LEVELS; l++) level += tile >= t->levels[l].first;
    return t->block[tile] + k / 2 * (t->levels[level].columns + 1) + k % 2;
}

STAGE int tiles_list_blocks(fc_tiles *t) {
    int count = 0;
    memset(t->listed, 0, t->blocks);
    for (int i = 0; i < t->moving_count; i++) {
        const int tile = t->moving[i], offset = t->offset[tile];
        int blocks[4];
        UNROLLED for (int k = 0; k < 4; k++) blocks[k] = tiles_quarter(t, tile, k);
        UNROLLED for (int k = 0; k < 4; k++) {
            t->wanted[count] = (struct tile_block){blocks[k], offset + 8 * (k / 2 * t->stride + k % 2)};
            count += !t->listed[blocks[k]];
            t->listed[blocks[k]] = 1;
        }
    }
    return count;
}

STAGE void tiles_compare_blocks(fc_tiles *t, int count) {
    const uint8_t (*pictures[TILE_LAGS])[64];
    for (int i = 0; i < TILE_LAGS; i++) {
        const int lag = TILE_NEAR_LAG + i < t->remembered ? TILE_NEAR_LAG + i : t->remembered;
        pictures[i] = t->history + (t->newest + FC_HISTORY + 1 - lag) % FC_HISTORY * t->blocks;
    }
    for (int n = 0; n < count; n++) {
        const struct tile_block block = t->wanted[n];
        const int soon = t->wanted[n + TILE_FETCH_AHEAD < count ? n + TILE_FETCH_AHEAD : n].index;
        uint16_t *distances = t->distances[block.index];
        const vblock now = vb_load(t->now + block.offset, t->stride);
        distances[0] = vb_distance(now, vb_load(t->before + block.offset, t->stride));
        UNROLLED for (int i = 0; i < TILE_LAGS; i++) {
            __builtin_prefetch(pictures[i][soon]);
            distances[1 + i] = vb_distance(now, vb_load_packed(pictures[i][block.index]));
        }
    }
}

STAGE void tiles_look_back(fc_tiles *t, float *out) {
    /* Before the first picture, the scene counts as having stood still. */
    if (!t->remembered) tiles_remember(t, t->before);
    tiles_compare_blocks(t, tiles_list_blocks(t));
    for (int i = 0; i < t->moving_count; i++) {
        const int tile = t->moving[i];
        int blocks[4];
        UNROLLED for (int k = 0; k < 4; k++) blocks[k] = tiles_quarter(t, tile, k);
        uint16_t sums[16], least = UINT16_MAX;
        for (int n = 0; n < 16; n++)
            sums[n] = (uint16_t)(t->distances[blocks[0]][n] + t->distances[blocks[1]][n] +
                                 t->distances[blocks[2]][n] + t->distances[blocks[3]][n]);
        for (int n = 1; n <= TILE_LAGS; n++) least = sums[n] < least ? sums[n] : least;
        const float share = 1.0f / (FC_TILE * FC_TILE);
        float *row = out + tile * FC_MEASURES;
        row[FC_AWAY_STEP] = sums[0] * share;
        row[FC_AWAY_NEAR] = sums[1] * share;
        row[FC_AWAY_FAR] = sums[TILE_LAGS] * share;
        row[FC_AWAY_LEAST] = least * share;
    }
    tiles_remember(t, t->now);
}
