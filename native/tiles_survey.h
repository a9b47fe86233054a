/* The tile step's first pass, over every pixel. It works in whole numbers, so every back end picks the
 * same tiles. */
#pragma once
#include "halve.h"
#include "tiles_state.h"

/* The centres of a row of tiles lie side by side, and a vector spans LANES / 4 of them. */
STAGE void tiles_sum_centres(fc_tiles *t, int first, int columns) {
    const ptrdiff_t stride = t->stride, centre = t->offset[first] + 4 * stride + 4;
    const uint8_t *now = t->now + centre, *before = t->before + centre;
    int32_t *totals = &t->sums[first].now;
    const vsums none = {0};
    const vshort zero = {0}, one = zero + 1;
    for (int column = 0; column < columns; column += LANES / 4) {
        vshort sum = zero, change = zero;
        vsums squares = none, change_squares = none;
        UNROLLED for (int y = 0; y < 8; y++) {
            const vshort p = vs_load_u8(now + y * stride + 8 * column);
            const vshort d = p - vs_load_u8(before + y * stride + 8 * column);
            sum += p;
            squares = vs_dot(squares, p, p);
            change += d;
            change_squares = vs_dot(change_squares, d, d);
        }
        vs_store_totals(totals + 4 * column, vs_dot(none, sum, one), squares, vs_dot(none, change, one),
                        change_squares);
    }
}

STAGE void tiles_variances(const struct tile_sums *restrict sums, int count, float *restrict texture,
                           float *restrict change) {
    for (int i = 0; i < count; i++) {
        texture[i] = (float)(64 * sums[i].now_squares - sums[i].now * sums[i].now) / 4096;
        change[i] = (float)(64 * sums[i].change_squares - sums[i].change * sums[i].change) / 4096;
    }
}

STAGE float tiles_likeness(const fc_tiles *t, const struct tile_level *level) {
    uint32_t a = 0, b = 0, aa = 0, bb = 0, ab = 0; /* at most 256 x 256 pixels, so these cannot overflow */
    for (int y = 0; y < level->height; y++) {
        const int start = level->origin + y * t->stride;
        const uint8_t *p = t->before + start, *q = t->now + start;
        for (int x = 0; x < level->width; x++)
            a += p[x], b += q[x], aa += p[x] * p[x], bb += q[x] * q[x], ab += p[x] * q[x];
    }
    /* The added variance makes two blank pictures alike. */
    const double n = level->width * level->height, blank = 4 * n;
    return (float)((ab - (double)a * b / n + blank) /
                   sqrt((aa - (double)a * a / n + blank) * (bb - (double)b * b / n + blank)));
}

static void tiles_take(const fc_tiles *t, const uint8_t *picture, ptrdiff_t stride, uint8_t *levels) {
    for (int y = 0; y < t->levels[0].height; y++)
        memcpy(levels + y * t->stride, picture + y * stride, t->levels[0].width);
    for (const struct tile_level *level = &t->levels[1]; level < &t->levels[FC_LEVELS]; level++)
        pixels_halve(levels + level[-1].origin, t->stride, levels + level->origin, t->stride, level->width,
                     level->height);
}

static float tiles_survey(fc_tiles *t) {
    for (int l = 0; l < FC_LEVELS; l++) {
        const struct tile_level *level = &t->levels[l];
        for (int y = 0; y < level->rows; y++)
            tiles_sum_centres(t, level->first + y * level->columns, level->columns);
    }
    tiles_variances(t->sums, t->count, t->texture, t->change);
    return tiles_likeness(t, &t->levels[FC_LEVELS - 1]);
}
