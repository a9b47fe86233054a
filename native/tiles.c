#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dispatch.h"
#include "tiles_state.h"

/* A tile moves if the variance of its difference exceeds all three of these. */
#define CHANGE_FLOOR 4.0f    /* gray levels squared */
#define NOISE_FACTOR 3.0f    /* times the lower quartile over all tiles, which is the sensor's noise */
#define TEXTURE_SHARE 0.02f  /* of its own variance: codecs and exposure control stir edges this much */

#define TEXTURED 30.0f
#define NOISE_STEPS 128
#define NEAR_LAG 3

fc_tiles *fc_tiles_new(const fc_backend *backend, int width, int height) {
    if (width < 64 || height < 64 || width > 1024 || height > 1024 || width % 16 || height % 16) return NULL;
    fc_tiles *t = calloc(1, sizeof *t);
    if (!t) return NULL;
    t->kernels = backend->tiles;
    size_t pixels = 0;
    for (int l = 0; l < FC_LEVELS; l++) {
        struct tile_level *level = &t->levels[l];
        level->width = width >> l, level->height = height >> l;
        level->columns = level->width / FC_TILE_STEP - 1, level->rows = level->height / FC_TILE_STEP - 1;
        level->first = t->count;
        t->count += level->columns * level->rows;
        pixels += (size_t)level->width * level->height;
    }
    const size_t count = t->count;
    t->before = calloc(pixels, 1), t->now = calloc(pixels, 1);
    t->pixels = pixels, t->history = calloc(FC_HISTORY, pixels);
    t->offset = calloc(count, sizeof(int)), t->stride = calloc(count, sizeof(int));
    t->change = calloc(count, sizeof(float)), t->texture = calloc(count, sizeof(float));
    t->moving = calloc(count, sizeof(int)), t->followed = calloc(count, 1);
    t->trace = calloc(count, sizeof *t->trace);
    if (!(t->before && t->now && t->offset && t->stride && t->change && t->texture && t->moving &&
          t->followed && t->trace && t->history)) {
        fc_tiles_free(t);
        return NULL;
    }

    for (int l = 0, start = 0, tile = 0; l < FC_LEVELS; l++) {
        struct tile_level *level = &t->levels[l];
        level->before = t->before + start, level->now = t->now + start;
        for (int y = 0; y < level->rows; y++)
            for (int x = 0; x < level->columns; x++, tile++) {
                t->offset[tile] = start + (y * level->width + x) * FC_TILE_STEP;
                t->stride[tile] = level->width;
            }
        start += level->width * level->height;
    }
    for (int i = 0; i < FC_TILE; i++) t->hann[i] = 0.5f - 0.5f * cosf(6.2831853f * (i + 0.5f) / FC_TILE);
    for (int y = 0, bin = 0; y <= TILE_REACH; y++)
        for (int x = y ? -TILE_REACH : 1; x <= TILE_REACH; x++)
            if (x * x + y * y <= TILE_RADIUS2) t->bins[bin].x = x, t->bins[bin++].y = y;
    return t;
}

void fc_tiles_free(fc_tiles *t) {
    if (!t) return;
    free(t->before), free(t->now), free(t->offset), free(t->stride), free(t->change), free(t->texture);
    free(t->moving), free(t->followed), free(t->trace), free(t->history), free(t);
}

void fc_tiles_reset(fc_tiles *t) {
    memset(t->followed, 0, t->count);
    t->remembered = 0;
}

/* The lower quartile of level 0's `change`, rounded down to a whole number. */
static float noise_variance(const fc_tiles *t) {
    int histogram[NOISE_STEPS] = {0};
    const int count = t->levels[1].first;
    for (int i = 0; i < count; i++) histogram[t->change[i] < NOISE_STEPS ? (int)t->change[i] : NOISE_STEPS - 1]++;
    int step = 0;
    for (int seen = histogram[0]; 4 * seen < count; seen += histogram[step]) step++;
    return (float)step;
}

static float likeness(const struct tile_level *level) {
    const int count = level->width * level->height;
    uint32_t a = 0, b = 0, aa = 0, bb = 0, ab = 0; /* at most 256 x 256 pixels, so these cannot overflow */
    for (int i = 0; i < count; i++) {
        const uint32_t p = level->before[i], q = level->now[i];
        a += p, b += q, aa += p * p, bb += q * q, ab += p * q;
    }
    /* The added variance makes two blank pictures alike. */
    const double n = count, blank = 4 * n;
    return (float)((ab - (double)a * b / n + blank) /
                   sqrt((aa - (double)a * a / n + blank) * (bb - (double)b * b / n + blank)));
}

fc_change fc_tiles_compare(fc_tiles *t, const uint8_t *before, ptrdiff_t before_stride, const uint8_t *now,
                           ptrdiff_t now_stride) {
    const int width = t->levels[0].width;
    for (int y = 0; y < t->levels[0].height; y++) {
        memcpy(t->before + y * width, before + y * before_stride, width);
        memcpy(t->now + y * width, now + y * now_stride, width);
    }
    t->kernels->survey(t);

    const float noise = NOISE_FACTOR * noise_variance(t);
    int textured = 0, textured_moving = 0, changed = 0;
    float energy = 0;
    t->moving_count = 0;
    for (int l = 0; l < FC_LEVELS; l++) {
        const struct tile_level *level = &t->levels[l];
        /* Halving would quarter white noise, but a camera's noise is smoother than that. */
        const float least = fmaxf(CHANGE_FLOOR, noise / (1 << l));
        for (int i = level->first; i < level->first + level->columns * level->rows; i++) {
            const float change = t->change[i], texture = t->texture[i];
            const int stirred = change > CHANGE_FLOOR && change > TEXTURE_SHARE * texture;
            if (l == 0) changed += stirred;
            if (l == 0 && texture > TEXTURED + noise) textured++, textured_moving += stirred;
            if (stirred && change > least) t->moving[t->moving_count++] = i, energy += change;
        }
    }
    return (fc_change){textured ? (float)textured_moving / textured : 0, (float)changed / t->levels[1].first,
                       energy, likeness(&t->levels[2])};
}

static void remember(fc_tiles *t, const uint8_t *picture) {
    t->newest = (t->newest + 1) % FC_HISTORY;
    t->remembered += t->remembered < FC_HISTORY;
    memcpy(t->history + t->newest * t->pixels, picture, t->pixels);
}

static float away(const fc_tiles *t, int tile, const uint8_t *picture) {
    const uint8_t *a = t->now + t->offset[tile], *b = picture + t->offset[tile];
    int sum = 0;
    for (int y = 0; y < FC_TILE; y++, a += t->stride[tile], b += t->stride[tile])
#pragma GCC unroll 1
        for (int x = 0; x < FC_TILE; x++) sum += abs(a[x] - b[x]);
    return (float)sum / (FC_TILE * FC_TILE);
}

/* Before the first picture, the scene counts as having stood still. */
static void compare_with_history(const fc_tiles *t, int tile, float *row) {
    row[FC_AWAY_STEP] = away(t, tile, t->before);
    for (int lag = NEAR_LAG; lag <= FC_HISTORY; lag++) {
        const int back = (lag < t->remembered ? lag : t->remembered) - 1;
        const float distance = away(t, tile, t->history + (t->newest + FC_HISTORY - back) % FC_HISTORY * t->pixels);
        if (lag == NEAR_LAG) row[FC_AWAY_NEAR] = row[FC_AWAY_LEAST] = distance;
        row[FC_AWAY_FAR] = distance, row[FC_AWAY_LEAST] = fminf(row[FC_AWAY_LEAST], distance);
    }
}

int fc_tiles_measure(fc_tiles *t, float *out) {
    memset(out, 0, sizeof(float) * FC_MEASURES * t->count);
    t->kernels->measure(t, out);
    memset(t->followed, 0, t->count);
    if (!t->remembered) remember(t, t->before);
    for (int i = 0; i < t->moving_count; i++) {
        t->followed[t->moving[i]] = 1;
        compare_with_history(t, t->moving[i], out + t->moving[i] * FC_MEASURES);
    }
    remember(t, t->now);
    return t->moving_count;
}
